"""Writes the fixtures in this folder. It must run under version 0.1.0, commit c3ca383.

Each result is pickled, and what it then answered goes into answers.json.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

from kmeans_fast import choose_k, fit, gaussian_classes, maximin
from kmeans_fast.sklearn import KMeans

FOLDER = Path(__file__).parent


def plain(value):
    if hasattr(value, "__dataclass_fields__"):
        return {name: plain(field) for name, field in vars(value).items() if name != "_moves"}
    if isinstance(value, np.ndarray):
        return {"dtype": str(value.dtype), "values": value.tolist()}
    return value


if __name__ == "__main__":
    points, _ = gaussian_classes([[9, 1], [1, 9], [-8, -8]], [np.eye(2)] * 3, 8)
    frame = pd.DataFrame(points, columns=["x", "y"])
    results = {
        "plain": fit(points, 3),
        "weighted": fit(points, 3, weights=np.arange(24) / 4),
        "cosine": fit(points, 3, metric="cosine"),
        "frame": fit(frame, 3),
        "choice": choose_k(points, range(2, 7)),
        "maximin": maximin(points, ratio=0.1),
    }
    answers = {name: plain(result) for name, result in results.items()}
    traversal = results["maximin"]
    answers["labels_at"] = [traversal.labels_at(k + 1).tolist() for k in range(traversal.k)]
    estimator = results["estimator"] = KMeans(3, tol=1e-4, random_state=7).fit(frame)
    answers["estimator"] = {name: plain(value) for name, value in vars(estimator).items()}
    answers["transform"] = estimator.transform(frame).tolist()
    answers["points"] = points.tolist()
    (FOLDER / "answers.json").write_text(json.dumps(answers) + "\n")
    for name, result in results.items():
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(result))
