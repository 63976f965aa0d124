"""Jobs over many files, and training, on executors and on real Dask worker processes."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from dask.system import CPU_COUNT
from distributed import LocalCluster
from distributed.diagnostics.plugin import SchedulerPlugin

import helpdesk
import landmarkxc as lx
from generated import long_tail
from landmarkxc.cli import main
from landmarkxc.cluster import dask_executor
from landmarkxc.serving.folders import tag_files
from landmarkxc.serving.stream import TagOptions, tag_file
from landmarkxc.training.shard import fit_sharded


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    helpdesk.model().save("m.lxc")
    return [
        helpdesk.write_jsonl(tmp_path / f"part{at}.jsonl", helpdesk.NEW_TEXTS[at::6], [[]] * 50)
        for at in range(6)
    ]


def assert_tagged(sources, folder):
    assert sorted(path.name for path in folder.iterdir())[1:] == [path.name for path in sources]
    for path in sources:
        tag_file(helpdesk.model(), path, "expected")
        assert (folder / path.name).read_text() == (folder.parent / "expected").read_text()


def test_second_run_does_only_what_is_missing(sources, tmp_path):
    good = sources[0].read_text()
    sources[0].write_text("not JSON")
    with ThreadPoolExecutor(2) as pool, pytest.raises(lx.DataError, match="1 of 6 files failed"):
        tag_files("m.lxc", sources, "out", executor=pool)
    sources[0].write_text(good)
    sources[1].write_text(good * 2)
    (tmp_path / "out" / sources[2].name).unlink()
    done = []
    assert tag_files("m.lxc", sources, "out", progress=done.append).rows == 350
    assert sorted(done) == [50, 50, 100]
    assert_tagged(sources, tmp_path / "out")


def test_outputs_are_never_mixed(sources, tmp_path):
    tag_files("m.lxc", sources[:2], "out")
    lx.edit(helpdesk.model(), retire="billing").save("other.lxc")
    (tmp_path / "sub").mkdir()
    (twin := tmp_path / "sub" / sources[0].name).write_text(json.dumps({"text": "a"}))
    for arguments, message in [
        (("other.lxc", sources, "out"), "another model or other options"),
        (("m.lxc", sources, "out", TagOptions(k=1)), "another model or other options"),
        (("m.lxc", [twin], "out"), "holds the tags of"),
        (("m.lxc", [*sources, twin], "out"), "would both be written"),
        (("m.lxc", sources, "sub"), "not written by this job"),
        (("m.lxc", sources, "."), "also an input"),
    ]:
        with pytest.raises(lx.SettingError, match=message):
            tag_files(*arguments)
    assert_tagged(sources[:2], tmp_path / "out")


def test_model_replaced_during_a_job_is_noticed(sources):
    lx.edit(helpdesk.model(), retire="billing").save("m.lxc")

    class Replacing(ThreadPoolExecutor):
        def submit(self, *call):
            helpdesk.model().save("m.lxc")
            return super().submit(*call)

    with Replacing(1) as pool, pytest.raises(lx.SettingError, match="no longer the model"):
        tag_files("m.lxc", sources, "out", executor=pool)


class Killer(SchedulerPlugin):
    """Kills one of this test's workers as it is handed a task."""

    def __init__(self, cluster):
        self.cluster, self.armed, self.lost = cluster, False, threading.Event()

    def transition(self, key, start, finish, *args, **kwargs):
        if self.armed and finish == "processing":
            self.armed = False
            name = self.cluster.scheduler.tasks[key].processing_on.name
            psutil.Process(self.cluster.workers[name].pid).kill()

    def remove_worker(self, *args, **kwargs):
        self.lost.set()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as cluster:
        yield cluster


@pytest.fixture
def url_that_loses_a_worker(cluster):
    killer = Killer(cluster)
    killer.armed = True
    cluster.scheduler.add_plugin(killer, name=str(id(killer)))
    yield cluster.scheduler_address
    assert killer.lost.is_set()


def test_tagging_survives_a_killed_worker(sources, tmp_path, url_that_loses_a_worker):
    flags = ["-o", "out", "--scheduler", url_that_loses_a_worker]
    assert main(["tag", "m.lxc", *map(str, sources), *flags]) == 0
    assert_tagged(sources, tmp_path / "out")


def test_training_survives_a_killed_worker(tmp_path, url_that_loses_a_worker):
    data = helpdesk.write_jsonl(tmp_path / "docs.jsonl", helpdesk.TEXTS, helpdesk.LABELS)
    train = ["train", str(data), "-o"]
    assert main([*train, str(tmp_path / "local")]) == 0
    assert main([*train, str(tmp_path / "dask"), "--scheduler", url_that_loses_a_worker]) == 0
    assert (tmp_path / "dask").read_bytes() == (tmp_path / "local").read_bytes()


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, CPU_COUNT), (-1, CPU_COUNT), (7, 7)])
def test_workers_train_on_their_cores_or_as_asked(cluster, n_jobs, expected):
    class ReportsThreads:
        def label_costs(self, counts):
            return np.ones(len(counts))

        def fit(self, X, Y, context):
            assert os.environ["OMP_NUM_THREADS"] == "1"
            shape = X.shape[1], Y.shape[1]
            return lx.Linear(np.zeros(shape), np.full(Y.shape[1], context.n_threads))

    with dask_executor(cluster.scheduler_address) as executor:
        found = fit_sharded(ReportsThreads(), *long_tail(), lx.Context(), executor, None, n_jobs)
    assert set(found.intercepts) == {expected}


def test_bad_address_is_a_setting_error():
    with pytest.raises(lx.SettingError, match="cannot reach"), dask_executor("nope://127.0.0.1:1"):
        pass
