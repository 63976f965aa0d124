"""Compare the defaults with scikit-learn's linear models, on data unlike long-tailed text."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import datasets
import harness
import landmarkxc as lx
from odd_sets import SHAPES
from record import Results, table

DRAWS = 3
PEERS = {
    "LinearSVC": LinearSVC(random_state=0),
    "Logistic regression": LogisticRegression(solver="liblinear", random_state=0),
}


def best_labels(train, Y, test, threads):
    """Yield each system's name, and its best label for each test row."""
    ours = lx.Tagger if isinstance(train, list) else lx.LandmarkClassifier
    model = ours(n_jobs=threads).fit(train, Y)
    yield harness.OURS, model.predict_topk(test, 1).indices[:, 0]
    if not sparse.issparse(train):
        prepare = datasets.reference_vectoriser() if isinstance(train, list) else StandardScaler()
        train, test = prepare.fit_transform(train), prepare.transform(test)
    seen = np.flatnonzero(Y.sum(axis=0))
    for name, peer in PEERS.items():
        with warnings.catch_warnings(action="ignore"):
            fitted = OneVsRestClassifier(peer).fit(train, Y[:, seen].toarray())
        yield name, seen[fitted.decision_function(test).argmax(axis=1)]


def measure(shape, args):
    """Return each system's P@1 on the test rows that have a label, as a mean over the draws."""
    precision = dict.fromkeys([harness.OURS, *PEERS], 0.0)
    for seed in range(DRAWS):
        inputs, Y, n = SHAPES[shape][1](np.random.default_rng(seed), args.data_dir)
        truth = Y[n:].toarray()
        for system, best in best_labels(inputs[:n], Y[:n], inputs[n:], args.threads):
            hits = truth[np.arange(len(truth)), best]
            precision[system] += float(hits[truth.any(axis=1)].mean()) / DRAWS
    return precision


def publish(results):
    systems, rows = [harness.OURS, *PEERS], []
    for shape, (title, _) in SHAPES.items():
        if found := results.of(shape):
            ours, *peers = figures = [100 * found[system]["P@1"] for system in systems]
            rows.append([title, *(f"{p:.1f}" for p in figures), f"{ours - max(peers):+.1f}"])
    results.publish("odd-shapes", table(["Data", *systems, "Lead"], rows))


def main():
    args = harness.start(harness.options(__doc__, sets=SHAPES))
    results = Results("odd-shapes", args)
    for shape in args.sets:
        harness.say(shape)
        for system, precision in measure(shape, args).items():
            results.put(shape, system, {"P@1": precision})
    publish(results)


if __name__ == "__main__":
    main()
