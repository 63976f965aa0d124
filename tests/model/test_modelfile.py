import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors
from hypothesis import given, settings
from hypothesis import strategies as st

import catalogue
import landmarkxc as lx
from generated import embeddings
from landmarkxc.model import container

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="module")
def content():
    return (SAMPLES / "format-1-text.lxc").read_bytes()


@pytest.mark.parametrize("version", range(1, container.FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", ["text", "kernel", "dense"])
def test_a_model_of_each_format_version_tags_as_it_did(version, kind):
    path = SAMPLES / f"format-{version}-{kind}.lxc"
    recorded = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    model = lx.load(path)
    found = model.tag(recorded["inputs"], k=2)
    assert lx.Model.from_bytes(model.to_bytes()).tag(recorded["inputs"], k=2) == found
    for row, wanted in zip(found, recorded["tags"], strict=True):
        assert dict(row) == pytest.approx(dict(wanted), abs=1e-4)


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    labels=st.lists(st.text(), min_size=1, max_size=5, unique=True),
    n_features=st.sampled_from([1, 3, 300]),
    seed=st.integers(0, 99),
)
def test_saving_and_loading_changes_nothing(labels, n_features, seed):
    rng = np.random.default_rng(seed)
    shape = (n_features, len(labels))
    W = rng.normal(size=shape) * (rng.random(shape) < 0.5)
    model = lx.Model.from_linear(W, rng.normal(), np.ones((2, len(labels))), labels=labels)
    X = rng.normal(size=(3, n_features))
    for copy in (lx.Model.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model))):
        assert copy.to_bytes() == model.to_bytes()
        assert copy.tag(X) == model.tag(X)


@pytest.mark.parametrize("n_labels", [256, 257, 70_000])
def test_ids_take_the_narrowest_type(n_labels):
    model = lx.Model.from_linear(np.ones((2, n_labels)), 0, np.ones((1, n_labels)))
    width = container.unpack(model.to_bytes())["weights.gaps"].itemsize
    assert width == {256: 1, 257: 2, 70_000: 4}[n_labels]
    loaded = lx.Model.from_bytes(model.to_bytes())
    assert np.array_equal(loaded.direct.values.indices, model.direct.values.indices)


def test_weights_that_are_mostly_there_need_no_ids(monkeypatch):
    monkeypatch.setattr("landmarkxc.model.arrays._FEW_CELLS", 0)
    X, Y = embeddings()
    model = lx.LandmarkClassifier().fit(X, Y).model_
    assert "weights.dense" in container.unpack(model.to_bytes())
    assert np.array_equal(
        lx.Model.from_bytes(model.to_bytes()).decision_function(X), model.decision_function(X)
    )


def test_the_file_is_safetensors_and_its_parts_add_up(tmp_path):
    model = lx.LandmarkClassifier().fit(*embeddings()).model_
    model.save(tmp_path / "model.lxc")
    with safetensors.safe_open(tmp_path / "model.lxc", "np") as file:
        assert json.loads(file.metadata()["landmarkxc"])["checksum"] == model.checksum
    assert sum(model.part_sizes().values()) == (tmp_path / "model.lxc").stat().st_size


def test_every_cut_and_every_flipped_bit_is_noticed(content):
    for at in range(0, len(content), 3):
        flipped = content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]
        for damaged in (content[:at], flipped):
            with pytest.raises(lx.ModelFileError):
                lx.Model.from_bytes(damaged)


def test_other_files_are_named_as_such(tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(print))
    with pytest.raises(lx.ModelFileError, match=r"model\.pkl: it is not a landmarkxc model"):
        lx.load(tmp_path / "model.pkl")


def test_a_newer_version_asks_for_an_upgrade(content):
    with pytest.raises(lx.ModelFileError, match="version 7 is newer"):
        lx.Model.from_bytes(content.replace(rb"format_version\":1", rb"format_version\":7"))


@pytest.mark.parametrize(
    "change",
    [
        None,
        lambda a: np.append(a, a[:1] if len(a) else [1]),
        lambda a: a[:-1] if len(a) else np.ones(1),
        lambda a: a.astype(np.int64),
    ],
    ids=["missing", "longer", "shorter", "retyped"],
)
@pytest.mark.parametrize("kind", ["text", "dense", "second stage"])
def test_an_inconsistent_array_is_refused_despite_a_valid_checksum(kind, change):
    is_new = kind == "second stage"
    model = catalogue.full_model() if is_new else lx.load(SAMPLES / f"format-1-{kind}.lxc")
    arrays = container.unpack(model.to_bytes())
    lx.Model.from_bytes(container.pack(arrays))
    optional = (
        {"labels.ids", "labels.vocabulary" if is_new else "labels.names"}
        if change is None
        else set()
    )
    for name in arrays.keys() - optional:
        changed = {key: array for key, array in arrays.items() if key != name}
        if change is not None:
            changed[name] = change(arrays[name])
        with pytest.raises(lx.ModelFileError, match="inconsistent"):
            lx.Model.from_bytes(container.pack(changed))


@pytest.mark.parametrize(
    ("name", "value"),
    [("weights.gaps", 200), ("landmarks.labels", 200), ("weights.steps", np.nan)],
)
def test_values_out_of_range_are_refused(content, name, value):
    arrays = container.unpack(lx.Model.from_bytes(content).to_bytes())
    arrays[name][0] = value
    with pytest.raises(lx.ModelFileError, match=name.partition(".")[0]):
        lx.Model.from_bytes(container.pack(arrays))


def test_a_small_file_may_not_inflate_without_bound(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "_check_inflation", lambda *_: None)
        bomb = container.pack({"zeros": np.zeros(2**28 + 2**22, np.uint8)})
    with pytest.raises(lx.ModelFileError, match="would inflate"):
        lx.Model.from_bytes(bomb)
