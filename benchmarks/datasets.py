"""The public data sets, as the matrices that every system is given and as raw text.

`data_dir` holds one folder for each set; docs/benchmarks.md lists the files.
"""

import gzip
import json
import os
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import sparse

WORK = Path(__file__).resolve().parent.parent / "build" / "benchmarks"
DENSE = "stackexchange-svd"
COPIES = {"tib-sid-x10": 10, "tib-sid-x30": 30}
TITLES = {
    "tib-sid": "TIB-SID",
    "finna-en": "Finna titles",
    "stackexchange": "Stack Exchange",
    "bibtex": "Bibtex",
    "delicious": "Delicious",
    "eurlex-sample": "EURLex sample",
    "mediamill-sample": "Mediamill sample",
    DENSE: "Stack Exchange, dense",
    "cooking": "Cooking",
    "fao780": "FAO-780",
    "fao780-50": "FAO-780, first 50 rows",
    "pubmedqa": "PubMedQA",
    "tib-sid-x10": "Ten times TIB-SID",
    "tib-sid-x30": "Thirty times TIB-SID",
}
FEATURE_SETS = tuple(TITLES)[:8]
TEXT_SETS = ("fao780", "fao780-50", "pubmedqa", "tib-sid", "finna-en", "stackexchange", "cooking")
# Sets that train on the first rows of another: its folder, and how many.
_HEADS = {"fao780-50": ("fao780", 50)}
_VOCABULARIES = {
    "fao780": "agrovoc.rdf.gz",
    "pubmedqa": "vocabulary.tsv.gz",
    "tib-sid": "vocabulary.tsv.gz",
    "finna-en": "vocabulary.tsv.gz",
}
_PARTS = ("X_train", "Y_train", "X_test", "Y_test")


def folder_of(name):
    return _HEADS[name][0] if name in _HEADS else name


def files(name, data_dir):
    """Return the paths of a set's training and test files."""
    suffix = "jsonl.gz" if name in TEXT_SETS else "txt.gz"
    test = "dev" if name == "tib-sid" else "test"
    return tuple(Path(data_dir, folder_of(name), f"{part}.{suffix}") for part in ("train", test))


def vocabulary_file(name, data_dir):
    """Return the path of a set's vocabulary, or None where it has none."""
    folder = folder_of(name)
    return Path(data_dir, folder, _VOCABULARIES[folder]) if folder in _VOCABULARIES else None


def load_texts(name, data_dir):
    """Return (train texts, train label lists, test texts, test label lists)."""
    parts = []
    limits = _HEADS[name][1] if name in _HEADS else None, None
    for path, limit in zip(files(name, data_dir), limits, strict=True):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            rows = [json.loads(line) for line in islice(lines, limit)]
        parts += [[row["text"] for row in rows], [row["labels"] for row in rows]]
    return tuple(parts)


def load(name, data_dir, work_dir=WORK):
    """Return (X_train, Y_train, X_test, Y_test) as float32 `csr_array`s.

    Text gets the reference features; other features are left as the file has them. Both label
    matrices have the same columns, so a label seen only in test rows is empty in `Y_train`.
    """
    folder = Path(work_dir, "data", name)
    paths = [folder / f"{part}.npz" for part in _PARTS]
    if not all(path.exists() for path in paths):
        if name in COPIES:
            parts = stacked(*load("tib-sid", data_dir, work_dir), COPIES[name])
        elif name == DENSE:
            parts = _projected(*load("stackexchange", data_dir, work_dir))
        elif name in TEXT_SETS:
            parts = _vectorised(*load_texts(name, data_dir))
        else:
            parts = [part for path in files(name, data_dir) for part in _read_features(path)]
        folder.mkdir(parents=True, exist_ok=True)
        for path, part in zip(paths, parts, strict=True):
            partial = path.with_suffix(f".{os.getpid()}.npz")
            sparse.save_npz(partial, _canonical(part), compressed=False)
            partial.replace(path)
    return tuple(sparse.csr_array(sparse.load_npz(path)) for path in paths)


def reference_vectoriser():
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(min_df=2, sublinear_tf=True, dtype=np.float32)


def label_columns(train_lists, test_lists):
    """Return every label: those of the training rows, sorted, then those seen only in test."""
    seen = {label for labels in train_lists for label in labels}
    return sorted(seen) + sorted({label for labels in test_lists for label in labels} - seen)


def indicator(label_lists, columns):
    from sklearn.preprocessing import MultiLabelBinarizer

    binarizer = MultiLabelBinarizer(classes=list(columns), sparse_output=True)
    return _canonical(binarizer.fit_transform(label_lists))


def stacked(X_train, Y_train, X_test, Y_test, copies):
    """Stack copies that each have their own labels and rare features, and share the common ones.

    In each copy, features in 20 or more rows are permuted within bands of similar frequency rank.
    One in `copies` of each copy's test rows is kept.
    """
    rng = np.random.default_rng(0)
    counts = np.bincount(X_train.indices, minlength=X_train.shape[1])
    by_rank = np.argsort(-counts, kind="stable")
    n_common = int((counts >= 20).sum())
    n_rare = len(counts) - n_common
    width = n_common + copies * n_rare

    def moved(X, column):
        return sparse.csr_array((X.data, column[X.indices], X.indptr), shape=(X.shape[0], width))

    train, test = [], []
    for copy in range(copies):
        column = np.empty(len(counts), np.int32)
        column[by_rank[n_common:]] = n_common + copy * n_rare + np.arange(n_rare)
        start = 0
        while start < n_common:
            stop = min(max(start + 1, int(1.25 * start)), n_common)
            column[by_rank[start:stop]] = start + rng.permutation(stop - start)
            start = stop
        train.append(moved(X_train, column))
        test.append(moved(X_test[::copies], column))
    return (
        sparse.vstack(train),
        sparse.block_diag([Y_train] * copies),
        sparse.vstack(test),
        sparse.block_diag([Y_test[::copies]] * copies),
    )


def _vectorised(train_texts, train_lists, test_texts, test_lists):
    vectoriser = reference_vectoriser()
    columns = label_columns(train_lists, test_lists)
    return (
        vectoriser.fit_transform(train_texts),
        indicator(train_lists, columns),
        vectoriser.transform(test_texts),
        indicator(test_lists, columns),
    )


def _projected(X_train, Y_train, X_test, Y_test):
    """Stand in for text embeddings: signed, dense and of few dimensions."""
    from sklearn.decomposition import TruncatedSVD

    svd = TruncatedSVD(256, random_state=0).fit(X_train)
    return svd.transform(X_train), Y_train, svd.transform(X_test), Y_test


def _read_features(path):
    """Read with scikit-learn, so that no peer's input depends on our own parser."""
    from sklearn.datasets import load_svmlight_file

    with gzip.open(path) as file:
        _, n_features, n_labels = map(int, file.readline().split())
        X, lists = load_svmlight_file(file, n_features=n_features, multilabel=True, zero_based=True)
    return X, indicator([map(int, labels) for labels in lists], range(n_labels))


def _canonical(matrix):
    matrix = sparse.csr_array(matrix).astype(np.float32).sorted_indices()
    ids, offsets = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sparse.csr_array((matrix.data, ids, offsets), shape=matrix.shape)
