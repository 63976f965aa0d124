import json
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array
from sklearn.linear_model import Ridge

import landmarkxc as lx
from landmarkxc import registry
from landmarkxc.cli import main
from landmarkxc.landmarks.propagate import Admm
from landmarkxc.registry import PROPAGATORS, REGRESSORS, SCORES
from landmarkxc.testing import sample_data

X, Y = sample_data()
PLUGIN = """
import numpy as np
import landmarkxc as lx

def counts(X, Y, power=1):
    return Y.sum(axis=0) ** power

def crash(X, Y):
    raise RuntimeError("two\\nlines")

class Lines:
    def fit(self, X, Y, context):
        return lx.Linear(np.linalg.pinv(X.toarray()) @ Y, np.zeros(Y.shape[1]))

class Curves:
    def __init__(self, weights=None):
        self.weights = weights
    def fit(self, X, Y, context):
        return Curves(Lines().fit(X, Y, context).weights)
    def predict(self, X):
        return np.tanh(X @ self.weights)
    def state(self):
        return {"weights": self.weights}
    @staticmethod
    def restore(state):
        return Curves(state["weights"])
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a distribution on the path, and returns a function that removes it again."""
    modules = []

    def install(name, group, source=PLUGIN, **entries):
        folder = tmp_path / name
        info = folder / f"{name}-1.2.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        lines = [f"{key} = {name}:{attribute}" for key, attribute in entries.items()]
        (info / "entry_points.txt").write_text("\n".join([f"[landmarkxc.{group}]", *lines]))
        (folder / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(folder)
        modules.append(name)
        return lambda: (sys.path.remove(str(folder)), sys.modules.pop(name))

    yield install
    for name in modules:
        sys.modules.pop(name, None)


def rate(score, options=None):
    return registry.run_score(SCORES.make(score, options), X, Y, lx.Context())


def test_built_ins_read_no_entry_points(monkeypatch):
    monkeypatch.delattr("importlib.metadata.entry_points")
    assert PROPAGATORS.make("admm", {"alpha": 2}) == Admm(alpha=2)
    assert PROPAGATORS.name_of(Admm()) == "admm"
    assert rate("auto").any()


def test_a_plugin_loads_when_chosen_and_takes_options(install):
    install("acme", "scores", counts="counts")
    assert "counts" in SCORES.choices()
    assert "acme" not in sys.modules
    np.testing.assert_array_equal(rate("counts", {"power": 2}), Y.sum(axis=0) ** 2)
    assert SCORES.name_of(sys.modules["acme"].counts) == SCORES.name_of("counts") == "acme:counts"
    with pytest.raises(lx.SettingError, match="no option 'pwr'; its options are power"):
        rate("counts", {"pwr": 2})


def test_failures_name_the_distribution(install):
    install("broken", "scores", source="import not_installed", bad="bad")
    install("acme", "scores", counts="counts", crash="crash")
    assert rate("counts").any()
    with pytest.raises(lx.PluginError, match=r"broken 1\.2 cannot be loaded.*not_installed"):
        rate("bad")
    with pytest.raises(lx.PluginError, match=r"acme 1\.2 failed: RuntimeError: two lines"):
        rate("crash")


def test_unknown_and_clashing_names_list_the_choices(install):
    install("acme", "scores", counts="counts", g2="crash")
    install("other", "scores", counts="counts")
    with pytest.raises(lx.PluginError, match=r"'g3'.*auto, g2, chi2.*acme:g2"):
        rate("g3")
    with pytest.raises(lx.PluginError, match="acme:counts, other:counts"):
        rate("counts")
    assert rate("other:counts").any()
    assert SCORES.name_of(sys.modules["other"].counts) == "other:counts"
    assert SCORES.find("g2").built_in
    assert SCORES.find("acme:g2").distribution == "acme"


def test_command_lists_clashes_and_broken_plugins(install, capsys):
    install("broken", "regressors", source="1 / 0", ridge="Ridge")
    assert main(["plugins"]) == 0
    assert "the name 'ridge' clashes" in capsys.readouterr().out
    assert main(["plugins", "--check", "--json"]) == 1
    status = {row["name"]: row["status"] for row in json.loads(capsys.readouterr().out)}
    assert (status["ridge"], status["broken:ridge"]) == ("ok", "broken")


def test_objects_take_options_without_changing():
    admm, ridge = Admm(alpha=3), Ridge()
    assert PROPAGATORS.make(admm, {"tolerance": 0.01}) == Admm(3, 0.01)
    assert REGRESSORS.make(ridge, {"alpha": 7}).estimator.alpha == 7
    assert ridge.alpha == 1
    assert REGRESSORS.name_of(ridge) is None
    with pytest.raises(lx.PluginError, match="no fit method"):
        REGRESSORS.make(3)


def test_a_score_that_asks_gets_the_context():
    def threads(X, Y, context):
        return np.full(5, context.n_threads)

    assert registry.run_score(threads, X, Y, lx.Context(n_threads=3))[0] == 3


@dataclass
class Returns:
    value: object

    def fit(self, *_):
        return self.value


class Narrow:
    def predict(self, X):
        return np.zeros((X.shape[0], 1))

    def state(self):
        return {}


@pytest.mark.parametrize(
    ("value", "message"),
    [([1, 2], "shape"), ([np.nan] * 5, "NaN"), ([-1] * 5, "negative"), (None, "real numbers")],
)
def test_bad_scores(value, message):
    with pytest.raises(lx.PluginError, match=message):
        rate(lambda X, Y: value)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "must return a Linear"),
        (lx.Linear(np.zeros((5, 24)), np.zeros(5)), r"weights must have shape \(24, 5\)"),
        (lx.Linear(csr_array(np.full((24, 5), 1e300)), np.zeros(5)), "infinity"),
        (lx.Linear(np.zeros((24, 5)), 0), "intercepts"),
        (Narrow(), "predictions must have shape"),
    ],
)
def test_bad_regressors(value, message):
    with pytest.raises(lx.PluginError, match=message):
        registry.run_regressor(Returns(value), X, Y, lx.Context())


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.zeros((2, 5)), "must return a Propagation"),
        (lx.Propagation(np.zeros((2, 5)), [3, 4]), "5 bools"),
        (lx.Propagation(csr_array((5, 2)), np.ones(5, bool)), "mapping must have shape"),
        (lx.Propagation(Narrow(), np.ones(5, bool)), "predictions must have shape"),
    ],
)
def test_bad_propagators(value, message):
    with pytest.raises(lx.PluginError, match=message):
        registry.run_propagator(Returns(value), Y, np.arange(2), lx.Context())


def test_sparse_results_become_float32_csr():
    linear = lx.Linear(coo_array(np.eye(24, 5)), [0] * 5)
    weights = registry.run_regressor(Returns(linear), X, Y, lx.Context()).weights
    assert (type(weights), weights.dtype, weights.nnz) == (csr_array, np.float32, 5)


def test_only_a_non_linear_model_needs_its_plugin(install, tmp_path):
    uninstall = install("acme", "regressors", lines="Lines", curves="Curves")
    expected = {}
    for name in ("lines", "curves"):
        clf = lx.LandmarkClassifier(n_landmarks=3, regressor=name, outlier_regressor=None)
        clf.fit(X, Y).model_.save(tmp_path / name)
        expected[name] = clf.model_.decision_function(X)
    np.testing.assert_array_equal(
        lx.load(tmp_path / "curves").decision_function(X), expected["curves"]
    )
    with pytest.raises(lx.ModelFileError, match="rejects the saved state"):
        REGRESSORS.restore("curves", {})
    uninstall()
    np.testing.assert_array_equal(
        lx.load(tmp_path / "lines").decision_function(X), expected["lines"]
    )
    with pytest.raises(lx.PluginError, match="needs the regressor 'acme:curves'"):
        lx.load(tmp_path / "curves")
