"""Writes the fixtures in this folder. It must run under version 0.2.0, commit 3d1c6c2.

Each result is pickled, and what it then answered goes into answers.json.
"""

import json
import pickle
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from kmeans_fast import choose_k, describe, fit, gaussian_classes, maximin, silhouette
from kmeans_fast.sklearn import KMeans, MiniBatchKMeans

FOLDER = Path(__file__).parent
WIDE = 1030  # Sparse batches of more than 1,024 columns have a summary of their own.


def plain(value):
    if is_dataclass(value):
        names = [field.name for field in fields(value) if not field.name.startswith("_")]
        return {name: plain(getattr(value, name)) for name in names}
    if isinstance(value, np.ndarray):
        return {"dtype": str(value.dtype), "values": value.tolist()}
    return value


def widened(rows):
    return sparse.csr_array(np.pad(rows, ((0, 0), (0, WIDE - rows.shape[1]))))


if __name__ == "__main__":
    points, classes = gaussian_classes([[9, 1], [1, 9], [-8, -8]], [np.eye(2)] * 3, 8)
    frame = pd.DataFrame(points, columns=["x", "y"])
    names = np.array(["east", "north", "south"])[classes]
    results = {
        "clustering": fit(frame, 3, weights=np.arange(24) / 4, metric="cosine"),
        "choice": choose_k(points, range(1, 7)),
        "sparse_choice": choose_k(widened(points)[:, :40], range(1, 7)),
        "shapeless_choice": choose_k(np.arange(24.0), range(1, 5)),
        "maximin": maximin(points, ratio=0.1),
        "model": fit(frame, 3).model,
        "silhouette": silhouette(points, names, sample=12),
        "description": describe(frame, names),
    }
    answers = {name: plain(result) for name, result in results.items()}
    answers["points"] = points.tolist()
    traversal, description = results["maximin"], results["description"]
    answers["labels_at"] = [traversal.labels_at(k + 1).tolist() for k in range(traversal.k)]
    answers["contrasts"] = description.contrasts.tolist()
    answers["distinctive"] = description.distinctive
    answers["nearest"] = [part.tolist() for part in results["model"].nearest(frame, 2)]
    for name in ("choice", "sparse_choice", "shapeless_choice"):
        choice = results[name]
        answers[f"{name} levels"] = choice.levels.tolist()
        answers[f"{name} models"] = [
            choice.model_for(k).centroids[:, :2].tolist() for k in choice.candidates
        ]
    results["model"].save(FOLDER / "model.npz")

    estimator = results["estimator"] = KMeans(3, metric="cosine", effort="quick").fit(frame)
    answers["estimator"] = {name: plain(value) for name, value in vars(estimator).items()}
    answers["transform"] = estimator.transform(frame).tolist()
    results["fitted_stream"] = MiniBatchKMeans(3).fit(points)
    for name, form in (("dense_stream", np.asarray), ("sparse_stream", widened)):
        stream = results[name] = MiniBatchKMeans(3)
        for first in range(3):
            stream.partial_fit(form(points[first::3]))
    for name, result in results.items():
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(result))

    for name in ("fitted_stream", "dense_stream", "sparse_stream"):
        stream, form = results[name], widened if name == "sparse_stream" else np.asarray
        answers[name] = [stream.n_steps_, stream.cluster_centers_[:, :2].tolist()]
        answers[name].append(
            stream.partial_fit(form(points[::5] + 1)).cluster_centers_[:, :2].tolist()
        )
    (FOLDER / "answers.json").write_text(json.dumps(answers) + "\n")
