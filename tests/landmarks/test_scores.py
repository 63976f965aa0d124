import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array

from landmarkxc import Context, DataError, SettingError
from landmarkxc.landmarks import scores


def contingency(power):
    def statistic(x, y):
        table = stats.contingency.crosstab(x > 0, y).count
        if table.shape != (2, 2):
            return 0
        return stats.chi2_contingency(table, correction=False, lambda_=power).statistic

    return statistic


REFERENCES = {
    "g2": contingency("log-likelihood"),
    "chi2": contingency("pearson"),
    "fisher_z": lambda x, y: np.sqrt(len(x) - 3) * abs(np.arctanh(stats.pearsonr(x, y).statistic)),
    "t": lambda x, y: abs(stats.ttest_ind(x[y > 0], x[y == 0]).statistic),
}


def generated(signed):
    """Rare to dense features and labels, and constant ones: every branch of the baseline."""
    random = np.random.default_rng(0)
    X = (random.random((150, 40)) < np.geomspace(0.01, 1, 40) ** 2) * (
        0.5 + random.random((150, 40))
    )
    X[:, 1] = 0.3
    if signed:
        X *= random.choice([-1, 1, 1], X.shape)
    Y = random.random((150, 7)) < [0, 0.015, 0.03, 0.1, 0.5, 0.95, 1]
    return X.astype(np.float32), Y.astype(np.float32)


@pytest.mark.filterwarnings("ignore:Precision loss")  # SciPy, on a group of equal values
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("name", REFERENCES)
def test_matches_scipy(name, signed):
    X, Y = generated(signed)
    expected = [
        sum(REFERENCES[name](x, y) for x in X.T.astype(float) if np.ptp(x) and np.ptp(y))
        for y in Y.T.astype(float)
    ]
    assert np.count_nonzero(expected) == 5
    found = getattr(scores, name)(csr_array(X), csr_array(Y), shrink=0, context=Context(2))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_perfect_correlation_is_capped():
    same = csr_array(np.eye(12, 1, dtype=np.float32))
    assert scores.fisher_z(same, same, shrink=0) == pytest.approx(3 * np.arctanh(0.999))


def test_shrinking_follows_the_count():
    X, Y = map(csr_array, generated(False))
    counts = Y.sum(axis=0)
    expected = scores.chi2(X, Y, shrink=0) * counts / (counts + 5)
    np.testing.assert_allclose(scores.chi2(X, Y, shrink=5), expected, rtol=1e-6)


def test_auto_picks_by_the_kind_of_feature():
    random = np.random.default_rng(0)
    values, Y = random.random((150, 9)), csr_array(generated(False)[1])
    binary = values > 0.4
    for X, expected in [
        (binary / np.sqrt(binary.sum(axis=1, keepdims=True).clip(1)), scores.g2),
        (values * (values > 0.9), scores.g2),
        (values, scores.fisher_z),
        (values - 0.5, scores.fisher_z),
    ]:
        np.testing.assert_array_equal(scores.auto(csr_array(X), Y), expected(csr_array(X), Y))


def test_bad_input():
    X, Y = map(csr_array, generated(False))
    with pytest.raises(DataError, match="same rows"):
        scores.g2(X[:5], Y)
    with pytest.raises(SettingError, match="shrink"):
        scores.g2(X, Y, shrink=-1)
