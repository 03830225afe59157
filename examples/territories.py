"""Cut customers into territories: freely, within limits on their sizes, and all of one size."""

import argparse

import matplotlib.pyplot as plt
import numpy as np

from kmeans_fast import fit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--output", default="territories.png", help="where the picture goes")
output = parser.parse_args().output

# A city, three towns and the country between them.
rng = np.random.default_rng(0)
places = [((30, 35), 6, 3000), ((75, 70), 4, 1100), ((80, 20), 3, 500), ((20, 80), 3, 400)]
towns = [rng.normal(centre, spread, (count, 2)) for centre, spread, count in places]
customers = np.vstack([*towns, rng.uniform(0, 100, (1000, 2))])

figure, panels = plt.subplots(1, 3, figsize=(12, 4.6), layout="constrained")
for panel, sizes in zip(panels, [None, (400, 800), "equal"], strict=True):
    territories = fit(customers, 10, sizes=sizes)
    distance = np.sqrt(territories.inertia / len(customers))
    fewest, most = territories.sizes.min(), territories.sizes.max()
    story = f"{fewest} to {most} customers, RMS distance {distance:.1f}"
    print(f"sizes={sizes!r}: {story}")

    panel.scatter(*customers.T, c=territories.labels, cmap="tab10", s=5, linewidths=0)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "alpha": 0.8, "linewidth": 0}
    for centroid, size in zip(territories.centroids, territories.sizes, strict=True):
        panel.text(*centroid, size, ha="center", va="center", fontsize=8, bbox=box)
    panel.set(title=f"sizes={sizes!r}\n{story}", aspect="equal", xticks=[], yticks=[])

figure.savefig(output, dpi=100, bbox_inches="tight")
print(f"wrote {output}")
