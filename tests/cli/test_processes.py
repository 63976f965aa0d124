"""Threads, forks, signals and imports."""

import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import helpdesk
import landmarkxc as lx
from generated import embeddings, long_tail
from landmarkxc import _core
from landmarkxc._util import resources
from landmarkxc.demo import generate

HERE = Path(__file__).parent.parent
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def python(code):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=HERE, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("preset", ["default", "paper", "accurate"])
@pytest.mark.parametrize("data", [long_tail(1500, 1500), embeddings(700)], ids=["sparse", "dense"])
def test_model_bytes_do_not_depend_on_threads(preset, data):
    fits = [lx.LandmarkClassifier.from_preset(preset, n_jobs=n).fit(*data) for n in (1, 2, 5)]
    assert len({fit.model_.to_bytes() for fit in fits}) == 1


def test_text_model_bytes_depend_on_the_seed_and_not_on_threads_or_executors():
    texts, labels = helpdesk.TEXTS, helpdesk.LABELS

    def trained(executor=None, **settings):
        return lx.Tagger(**settings).fit(texts, labels, executor=executor).model_.to_bytes()

    with helpdesk.CountingPool(2) as pool:
        assert trained(n_jobs=1) == trained(n_jobs=3) == trained(pool) != trained(random_state=1)
    assert pool.n_tasks >= 4


def test_one_model_serves_many_threads():
    texts, labels = generate(500, 0)
    model = lx.Tagger().fit(texts, labels).model_
    wanted, fresh = model.tag(texts), pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(8) as pool:
        assert all(tags == wanted for tags in pool.map(fresh.tag, [texts] * 40))


def test_many_threads_train_at_once():
    def trained(data):
        return lx.LandmarkClassifier().fit(*data).model_.checksum

    both = [long_tail(), embeddings()]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(trained, both * 4)) == list(map(trained, both)) * 4


@posix
def test_use_after_fork_and_beside_other_openmp_libraries():
    pytest.importorskip("lightgbm")
    code = """
import os, signal, lightgbm, landmarkxc as lx
from generated import long_tail
from sklearn.cluster import KMeans
X, Y = long_tail(2000)
def checksum():
    return lx.LandmarkClassifier(n_jobs=2).fit(X, Y).model_.checksum
before = checksum()
lightgbm.LGBMRegressor(n_estimators=2, n_jobs=2, verbose=-1).fit(X.toarray(), Y.toarray()[:, 0])
KMeans(2, n_init=1, max_iter=2).fit(X.toarray())
assert checksum() == before
if (child := os.fork()) == 0:
    signal.alarm(100)
    os._exit(checksum() != before)
print(os.waitpid(child, 0)[1], checksum() == before)
"""
    assert python(code).split() == ["0", "True"]


@posix
def test_ctrl_c_stops_a_fit_in_the_core():
    code = """
import landmarkxc.training.flow as t
from generated import long_tail
options = {"epochs": 500}
settings = t.Settings(0, outlier_regressor="screened", outlier_regressor_options=options)
def report(stage, share):
    if share > 0 and stage == "trial fit":
        print("fitting", flush=True)
X, Y = long_tail(100_000, 20_000, 10_000)
t.train(X, Y[:, 100:], settings, progress=report)  # the commonest labels are one long task
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code], cwd=HERE, **pipes) as child:
        try:
            assert child.stdout.readline() == "fitting\n"
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


def test_serving_imports_no_training_code_and_changes_no_global_state():
    code = """
import logging, os, signal, sys, warnings, numpy as np
def state():
    return (dict(os.environ), signal.getsignal(signal.SIGINT), list(warnings.filters),
            np.geterr(), list(logging.root.handlers), np.float32(1e-45) * np.float32(1) > 0)
before = state()
import landmarkxc as lx
assert lx.load("model/samples/format-1-text.lxc").tag(["bread"])[0]
assert state() == before
print([name for name in ("scipy", "sklearn", "landmarkxc.training") if name in sys.modules])
"""
    assert python(code).strip() == "[]"


@pytest.mark.skipif(not _core.openmp_thread_limit(), reason="built without OpenMP")
def test_threadpoolctl_limits_the_default_but_not_n_jobs():
    with threadpool_limits(1):
        assert (resources.thread_count(None), resources.thread_count(3)) == (1, 3)


@pytest.mark.parametrize(
    "files",
    [{"cpu.max": "50000 100000"}, {"cpu/cpu.cfs_quota_us": "9", "cpu/cpu.cfs_period_us": "9"}],
)
def test_cgroup_limits_are_followed(files, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in {**files, "memory.max": str(2**29)}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(resources, "_CGROUP", tmp_path)
    monkeypatch.setattr(resources, "_cpu_quota", resources._cpu_quota.__wrapped__)
    assert resources.thread_count(None) == 1
    model = lx.Model.from_linear(np.ones((1, 50_000)), 0, np.ones((1, 50_000)))
    with pytest.raises(lx.SettingError, match=r"needs 1\.0 GB.*use predict_topk"):
        model.decision_function(np.ones((5000, 1)))
