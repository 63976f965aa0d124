"""Generated documents and the models trained on them, made once for all interface tests."""

import json
from functools import cache

import numpy as np

import landmarkxc as lx
from landmarkxc.demo import generate

TEXTS, LABELS = generate(1500, seed=1)
NEW_TEXTS, NEW_LABELS = generate(300, seed=2)
# The landmark model differs from the direct one, so scores travel through the landmarks.
THROUGH_LANDMARKS = {"regressor": "ridge", "outlier_regressor": "screened", "calibrate": False}


@cache
def model(**settings):
    return lx.Tagger(**{"n_landmarks": 6, **settings}).fit(TEXTS, LABELS).model_


def features(n_rows=400, n_features=30, n_labels=8, seed=0):
    """Return dense X and an indicator Y in which label j follows features j and j + 1."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.25)
    return X, (X[:, :n_labels] + X[:, 1 : n_labels + 1] > 0.5).astype(np.int64)


def write_jsonl(path, texts, label_lists):
    rows = [
        json.dumps({"id": f"doc-{at}", "text": text, "labels": labels}) + "\n"
        for at, (text, labels) in enumerate(zip(texts, label_lists, strict=True))
    ]
    path.write_text("".join(rows), encoding="utf-8")
    return path


def write_features(path, X, Y):
    rows = [
        ",".join(map(str, np.flatnonzero(y))) + "".join(f" {f}:{x[f]:.4f}" for f in x.nonzero()[0])
        for x, y in zip(X, Y, strict=True)
    ]
    path.write_text("\n".join([f"{len(X)} {X.shape[1]} {Y.shape[1]}", *rows, ""]))
    return path


def relabelled(label_lists, names):
    return [[names.get(label, label) for label in labels] for labels in label_lists]
