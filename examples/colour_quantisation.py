"""Redraw a picture in a few colours, and save it as a PNG with a palette. Needs Pillow.

python examples/colour_quantisation.py photo.jpg --colours 16
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from kmeans_fast import fit


def sunset(height=400, width=600):
    """A picture with smooth gradients, for a run without a file."""
    y, x = np.mgrid[:height, :width] / height
    sky = np.stack([90 + 230 * y, 60 + 130 * y + 20 * x, 170 - 130 * y], axis=-1)
    sun = np.exp(-40 * ((x - 1) ** 2 + (y - 0.55) ** 2))[..., None] * [200, 190, 90]
    hills = np.stack([20 + 30 * x, 170 - 120 * y, 30 + 25 * x], axis=-1)
    is_land = y > 0.68 + 0.06 * np.sin(6 * x)
    return np.where(is_land[..., None], hills, sky + sun).clip(0, 255).astype(np.uint8)


def read_picture(path):
    """The picture the right way up, as 8-bit RGB. Transparent parts become white."""
    with Image.open(path) as file:
        picture = ImageOps.exif_transpose(file)
    if picture.mode.startswith("I;16"):  # Pillow's conversion would clip these, not scale them.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    white = Image.new("RGBA", picture.size, "white")
    return np.asarray(Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB"))


def quantise(picture, count):
    """Return the palette, and each pixel's place in it."""
    # A colour with its count of pixels as a weight gives the result of the pixels themselves.
    codes = picture.reshape(-1, 3) @ np.array([1 << 16, 1 << 8, 1])
    codes, places, pixels = np.unique(codes, return_inverse=True, return_counts=True)
    colours = np.column_stack([codes >> 16, (codes >> 8) & 255, codes & 255]).astype(np.uint8)
    clustering = fit(colours, min(count, len(colours)), weights=pixels)
    palette = np.rint(clustering.centroids).astype(np.uint8)
    return palette, clustering.labels[places].astype(np.uint8).reshape(picture.shape[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", nargs="?", type=Path, help="default: a generated sunset")
    parser.add_argument("--colours", type=int, default=16, help="1 to 256 (default: 16)")
    parser.add_argument("--output", type=Path, help="default: NAME-COLOURS.png in this folder")
    options = parser.parse_args()
    if not 1 <= options.colours <= 256:
        parser.error(f"a palette holds 1 to 256 colours, not {options.colours}")
    try:
        picture = read_picture(options.picture) if options.picture else sunset()
    except OSError as error:
        parser.error(str(error))

    palette, places = quantise(picture, options.colours)

    name = options.picture.stem if options.picture else "sunset"
    output = options.output or Path(f"{name}-{options.colours}.png")
    result = Image.fromarray(places)
    result.putpalette(palette.tobytes())
    result.save(output, "PNG")
    for colour, pixels in zip(palette, np.bincount(places.ravel()), strict=True):
        print(f"#{colour.tobytes().hex()} {pixels / places.size:6.1%}")
    error = np.sqrt(np.mean((palette[places].astype(np.float32) - picture) ** 2))
    print(f"Wrote {output}: {len(palette)} colours, RMS error {error:.1f} of 255")


if __name__ == "__main__":
    main()
