"""Generated documents and the models trained on them, made once for all interface tests."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

import landmarkxc as lx
from landmarkxc.demo import generate


def messages(n_rows, seed):
    """The demo's messages, each signed with one of many made-up names.

    Real text has thousands of rare words, and it is those that get it the screened regressor.
    """
    texts, label_lists = generate(n_rows, seed)
    rng = random.Random(seed)
    syllables = [a + b for a in "bdgkmn" for b in "aeiou"]
    names = [f"{a}{b}x" for a in syllables for b in syllables[:9]]
    return [f"{text} {rng.choice(names)}" for text in texts], label_lists


TEXTS, LABELS = messages(2500, seed=1)
NEW_TEXTS, NEW_LABELS = messages(300, seed=2)
# The landmark model differs from the direct one, so scores travel through the landmarks.
THROUGH_LANDMARKS = {"regressor": "ridge", "outlier_regressor": "screened", "calibrate": False}


@cache
def model(**settings):
    fitted = lx.Tagger(**{"n_landmarks": 6, **settings}).fit(TEXTS, LABELS).model_
    if not settings:
        assert fitted.info["regressors"]["outlier_regressor"]["name"] == "screened"
    return fitted


class CountingPool(ThreadPoolExecutor):
    """Shows whether training shared out any work."""

    n_tasks = 0

    def submit(self, *call):
        self.n_tasks += 1
        return super().submit(*call)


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
