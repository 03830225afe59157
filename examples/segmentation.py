"""Segment customers: from a data frame to a chosen k and a described result.

python examples/segmentation.py customers.csv --columns income spending --output report
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kmeans_fast import choose_k, describe, plot, silhouette

# Rows whose silhouette is measured. A smaller table is measured whole.
SAMPLE = 10_000


def generated():
    """Five made-up kinds of customer, for a run without a file."""
    rng = np.random.default_rng(0)
    kinds = [
        [24, 28_000, 30, 22],
        [38, 95_000, 26, 120],
        [43, 56_000, 42, 65],
        [52, 105_000, 6, 150],
        [68, 36_000, 12, 40],
    ]
    means = np.repeat(kinds, [220, 120, 300, 90, 170], axis=0)
    values = np.rint(np.abs(rng.permutation(rng.normal(means, [4, 8000, 4, 12]))))
    return pd.DataFrame(values, columns=["age", "income", "visits", "basket"])


def read(path, columns):
    table = pd.read_csv(path)
    if missing := [name for name in columns or () if name not in table]:
        raise ValueError(f"{path} has no column {missing[0]!r}")
    return table[columns] if columns else table.select_dtypes("number")


def save_pictures(path, scaled, choice, scores, description):
    figure = Figure(figsize=(12, 8.5), layout="constrained")
    axes = figure.subplots(2, 2).ravel()
    plot.choice(choice, ax=axes[0])
    plot.clusters(scaled, choice, ax=axes[1])
    plot.silhouette(scores, ax=axes[2])
    plot.description(description, ax=axes[3])
    figure.savefig(path, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", nargs="?", type=Path, help="a CSV file (default: generated)")
    parser.add_argument("--columns", nargs="+", help="to segment by (default: all numeric ones)")
    parser.add_argument("--output", type=Path, help="a folder for the segments and the pictures")
    options = parser.parse_args()
    try:
        customers = read(options.table, options.columns) if options.table else generated()
        # Unscaled, the column with the largest numbers would decide everything.
        scaled = (customers - customers.mean()) / customers.std().replace(0, 1)
        choice = choose_k(scaled)
    except (OSError, TypeError, ValueError) as error:
        parser.error(str(error))

    print(choice)
    if not choice.clear:
        print("These columns show no separate segments.")
        return
    scores = silhouette(scaled, choice, sample=SAMPLE)
    description = describe(customers, choice)  # in the table's own units
    print(scores, description, sep="\n\n")
    print("\nThe most typical customer of each segment, by row:")
    print(customers.iloc[[rows[0] for rows in describe(scaled, choice).typical]])
    if options.output:
        options.output.mkdir(parents=True, exist_ok=True)
        labels = pd.Series(choice.clustering.labels, name="segment")
        labels.to_csv(options.output / "labels.csv", index_label="row")
        description.to_frame().to_csv(options.output / "segments.csv")
        save_pictures(options.output / "segments.png", scaled, choice, scores, description)


if __name__ == "__main__":
    main()
