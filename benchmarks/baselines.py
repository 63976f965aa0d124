"""The same jobs without landmarkxc. Each function's docstring is its name in the table.

Each takes a `Workload` and returns the call to time.
"""

import gzip
import json
from functools import partial

import numpy as np
import pyarrow.parquet
from scipy import sparse
from scipy.io import arff
from sklearn.datasets import load_svmlight_file
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC


def _best(scores, k=5):
    scores = scores.toarray() if sparse.issparse(scores) else scores
    return np.argpartition(-scores, k, axis=1)[:, :k]


def _parse(opener, path, parse):
    with opener(path, "rt") as lines:
        return list(parse(lines))


def json_lines(work):
    """`json.loads` on each line"""
    return partial(_parse, open, work.file("jsonl"), partial(map, json.loads))


def gzip_lines(work):
    """`gzip.open`, `json.loads`"""
    return partial(_parse, gzip.open, work.file("jsonl.gz"), partial(map, json.loads))


def parquet_table(work):
    """PyArrow to Python lists"""
    path = work.file("parquet")
    return lambda: pyarrow.parquet.read_table(path).to_pydict()


def svmlight(work):
    """scikit-learn's loader"""
    return partial(load_svmlight_file, work.file("libsvm"), multilabel=True)


def scipy_arff(work):
    """SciPy's `loadarff`"""
    return partial(arff.loadarff, work.file("arff"))


def landmark_svms(work):
    """`LinearSVC` for each landmark"""
    return partial(OneVsRestClassifier(LinearSVC()).fit, work.X, work.targets)


def all_svms(work):
    """`LinearSVC` for each label"""
    return partial(OneVsRestClassifier(LinearSVC()).fit, work.X, work.Y)


def product(work):
    """SciPy product, `argpartition`"""
    X, weights = work.X, work.weights
    return lambda: _best(X @ weights)


def dense_product(work):
    """NumPy product, `argpartition`"""
    X, weights = work.embeddings[0], work.dense_model.direct.matrix().to_scipy().toarray()
    return lambda: _best(X @ weights)


def all_scores(work):
    """SciPy product, made dense"""
    X, weights = work.X, work.weights
    return lambda: (X @ weights).toarray()


def _tagging(work, batches):
    vectoriser, weights = work.vectoriser, work.weights
    return lambda: [_best(vectoriser.transform(texts) @ weights) for texts in batches]


def tagging(work):
    """`TfidfVectorizer`, SciPy product"""
    return _tagging(work, [work.texts])


def tagging_singly(work):
    """the same, one a call"""
    return _tagging(work, [[text] for text in work.texts[::10]])


def product_singly(work):
    """SciPy product, one a call"""
    rows, weights = [work.X[[i]] for i in range(0, work.n_rows, 10)], work.weights
    return lambda: [_best(row @ weights) for row in rows]
