import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from landmarkxc import Propagation
from landmarkxc.landmarks import scores
from landmarkxc.registry import PROPAGATORS, REGRESSORS, SCORES
from landmarkxc.regress.ridge import Ridge
from landmarkxc.testing import check_propagator, check_regressor, check_score

CHECKS = {SCORES: check_score, PROPAGATORS: check_propagator, REGRESSORS: check_regressor}


@pytest.mark.parametrize(
    ("check", "name"),
    [(check, e.name) for kind, check in CHECKS.items() for e in kind.entries() if e.built_in],
)
def test_built_ins_keep_the_contracts(check, name):
    check(name)


def test_a_scikit_learn_regressor_keeps_them_unsaved():
    tree = DecisionTreeRegressor(max_depth=6)
    check_regressor(tree, saved=False)
    with pytest.raises(AssertionError, match="restore"):
        check_regressor(tree)


def overwrites(X, Y):
    X.data[:] = 1
    return scores.g2(X, Y)


def follows_threads(X, Y, context):
    return scores.g2(X, Y) + context.n_threads


def needs_two_rows(X, Y):
    return scores.g2(X, Y) + 1 / (X.shape[0] - 1)


def flat(X, Y):
    return np.ones(Y.shape[1])


class Silent:
    def fit(self, Y, landmarks, context):
        return Propagation(np.zeros((len(landmarks), Y.shape[1])), np.ones(Y.shape[1], bool))


class Unweighted:
    def fit(self, X, Y, context):
        return Ridge().fit(X, Y, type(context)())


class Stateful:
    def fit(self, X, Y, context):
        self.fitted = Ridge().fit(X, Y, context)
        return self.fitted


@pytest.mark.parametrize(
    ("check", "part", "message"),
    [
        (check_score, overwrites, "must not be changed"),
        (check_score, follows_threads, "number of threads"),
        (check_score, needs_two_rows, "one row"),
        (check_score, flat, "noise"),
        (check_propagator, Silent, "is easy"),
        (check_regressor, Unweighted, "sample_weight"),
        (check_regressor, Stateful, "must not change the object"),
    ],
)
def test_faults_are_caught(check, part, message):
    with pytest.raises(AssertionError, match=message):
        check(part)
