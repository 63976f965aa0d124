"""What one would write without landmarkxc. Each function's docstring is its name in the table.

Each takes a `Workload` and returns the call to time.
"""

import csv
import gzip
import json
import subprocess
import sys
from functools import partial

import numpy as np
import pyarrow.parquet
from scipy import sparse
from scipy.io import arff
from sklearn.datasets import load_svmlight_file
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC


def _best(scores, k=5):
    scores = scores.toarray() if sparse.issparse(scores) else scores
    return np.argpartition(-scores, k, axis=1)[:, :k]


def _precision(Y, top):
    truth = np.split(Y.indices, Y.indptr[1:-1])
    return np.mean([len(set(a) & set(b)) for a, b in zip(truth, top, strict=True)]) / top.shape[1]


def _parse(opener, path, parse):
    with opener(path, "rt") as lines:
        return list(parse(lines))


def json_lines(work):
    """`json.loads` on each line"""
    return partial(_parse, open, work.file("jsonl"), partial(map, json.loads))


def gzip_lines(work):
    """`gzip.open`, `json.loads`"""
    return partial(_parse, gzip.open, work.file("jsonl.gz"), partial(map, json.loads))


def csv_rows(work):
    """`csv.reader`, cells only"""
    return partial(_parse, open, work.file("csv"), csv.reader)


def split_lines(work):
    """`str.split` on each line"""
    return partial(_parse, open, work.file("fasttext"), partial(map, str.split))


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


def co_occurrence(work):
    """SciPy's X'Y alone"""
    return partial(work.X.T.dot, work.Y)


def label_graph(work):
    """SciPy's Y'Y alone"""
    return partial(work.Y.T.dot, work.Y)


def least_squares(work):
    """NumPy's `lstsq` for Z"""
    return partial(np.linalg.lstsq, work.targets.toarray(), work.Y.toarray())


def landmark_svms(work):
    """`LinearSVC` for each landmark"""
    return partial(OneVsRestClassifier(LinearSVC()).fit, work.X, work.targets)


def landmark_ridge(work):
    """scikit-learn's `Ridge`, one penalty"""
    return partial(Ridge().fit, work.X, work.targets.toarray())


def kernel_ridge(work):
    """`KernelRidge`, one setting"""
    return partial(KernelRidge(kernel="rbf").fit, work.X, work.targets.toarray())


def all_svms(work):
    """`LinearSVC` for each label"""
    return partial(OneVsRestClassifier(LinearSVC()).fit, work.X, work.Y)


def dense_ridge(work):
    """scikit-learn's `Ridge` on dense labels"""
    X, Y = work.embeddings
    return lambda: Ridge().fit(X, Y.toarray())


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


def precision(work):
    """P@5 alone, by Python sets"""
    return partial(_precision, work.Y, work.top)


def testing(work):
    """`TfidfVectorizer`, product, P@5"""
    tag, Y = tagging(work), work.Y
    return lambda: _precision(Y, tag()[0])


def threshold_search(work):
    """five thresholds tried in SciPy"""
    X, Y, weights = work.X, work.Y, work.weights
    cuts = np.quantile(np.abs(weights.data), [0.1, 0.3, 0.5, 0.7, 0.9])
    return lambda: [_precision(Y, _best(X @ weights.multiply(abs(weights) > c))) for c in cuts]


def contributions(work):
    """SciPy row times five columns"""
    X, by_label, top = work.X, work.weights.T.tocsr(), work.top
    return lambda: [by_label[top[i]].multiply(X[[i]]) for i in range(0, work.n_rows, 10)]


def copy_weights(work):
    """SciPy transpose of the weights"""
    return work.weights.tocsc


def save_weights(work):
    """`save_npz`, weights alone"""
    return partial(sparse.save_npz, work.folder / "saved.npz", work.weights)


def load_weights(work):
    """`load_npz`, weights alone"""
    return partial(sparse.load_npz, work.weights_file)


def importing(work, modules="numpy, scipy.sparse"):
    """importing NumPy and `scipy.sparse`"""
    return partial(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)
