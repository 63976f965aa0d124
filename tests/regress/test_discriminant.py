import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import logit, softmax

import landmarkxc as lx
from generated import clusters, embeddings, precision
from landmarkxc.regress.auto import Auto
from landmarkxc.regress.discriminant import Discriminant
from landmarkxc.regress.ridge import Ridge


def plain_twin(X, Y, weight, penalty, steps):
    """Return the log-odds of the training rows. Every label is a rival, as there are few."""
    share = weight / weight.sum()
    X = X - share @ X
    inverse = np.linalg.inv((X.T * share) @ X + penalty / weight.sum() * np.eye(X.shape[1]))
    moments, rates = (X.T * share) @ Y, share @ Y
    W = inverse @ moments
    W *= 1.4 / np.sqrt((W * moments).sum(axis=0))
    b = logit(rates)
    for _ in range(steps):
        expected = (softmax((X @ W + b) / 2, axis=1) * Y.sum(axis=1)[:, None]).clip(max=1)
        lengths = 0.6 / ((rates + share @ expected) / 2 + X.shape[1] / len(X))
        W += lengths * (inverse @ (X.T * share) @ (Y - expected))
        b += lengths * (share @ (Y - expected))
    return X @ W + b


@pytest.mark.parametrize("solver", ["primal", "dual", "cg"])
@pytest.mark.parametrize("steps", [0, 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_matches_the_plain_twin(solver, steps, weighted):
    X, Y = embeddings()
    X = (X / 4 + 0.2).astype(np.float32)
    weight = np.random.default_rng(0).uniform(0.5, 4, len(X)).astype(np.float32)
    context = lx.Context(2, sample_weight=weight if weighted else None)
    found = Discriminant(20.0, solver, steps=steps).fit(
        csr_array(X), csr_array(Y.astype(np.float32)), context
    )
    wanted = plain_twin(X, Y, weight if weighted else np.ones(len(X)), 20.0, steps)
    np.testing.assert_allclose(7 * (X @ found.weights + found.intercepts - 0.5), wanted, atol=5e-3)


def test_labels_beyond_the_refined_ones_keep_their_first_weights():
    X, Y = clusters(6000, n_labels=4000)
    X = csr_array(X / 10)
    first, refined = (Discriminant(steps=n).fit(X, Y, lx.Context(2)).weights for n in (0, 1))
    moved, counts = (first != refined).any(axis=0), Y.sum(axis=0)
    assert 2000 < moved.sum() <= 2048 < (counts > 0).sum()
    assert counts[moved].min() >= counts[~moved].max()
    assert (first.any(axis=0) == (counts > 0)).all()


def test_the_default_far_outranks_ridge_on_embeddings_with_rare_labels():
    train, test = clusters(3000), clusters(1000, draw=1)
    default = lx.LandmarkClassifier().fit(*train).model_
    ridge = lx.LandmarkClassifier(regressor="ridge", outlier_regressor="ridge").fit(*train).model_
    assert default.info["regressors"]["outlier_regressor"]["name"] == "discriminant"
    assert precision(default, *test, k=3) > precision(ridge, *test, k=3) + 0.05


def test_auto_keeps_ridge_where_the_features_say_little():
    X, _ = clusters(3000)
    noise = np.random.default_rng(0).random((3000, 200)) < np.geomspace(0.095, 0.002, 200)
    Y = csr_array(noise.astype(np.float32))
    assert type(Auto().resolve(csr_array(X / 10), Y, lx.Context())) is Ridge


def test_a_few_ubiquitous_labels_do_not_hide_the_rare_ones_from_auto():
    X, Y = clusters(3000)
    common = (X[:, :4] + X[:, 4:8] > -1).astype(np.float32)
    Y = csr_array(np.hstack([Y.toarray(), common]))
    counts = Y.sum(axis=0)
    assert counts[counts >= 300].sum() > Y.nnz / 2
    assert type(Auto().resolve(csr_array(X / 10), Y, lx.Context())) is Discriminant


def test_model_bytes_do_not_depend_on_threads():
    data = clusters(2000)
    one, two = (lx.LandmarkClassifier(n_jobs=n).fit(*data).model_.to_bytes() for n in (1, 2))
    assert one == two


@pytest.mark.parametrize("options", [{"steps": -1}, {"steps": 0.5}, {"penalty": 0}])
def test_a_bad_setting_is_named(options):
    with pytest.raises(lx.SettingError, match=next(iter(options))):
        Discriminant(**options)
