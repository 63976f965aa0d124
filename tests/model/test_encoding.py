import json
import pickle
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest

import landmarkxc as lx
from landmarkxc.cli import main
from landmarkxc.model import encoding
from landmarkxc.model.encoding import Encoding
from landmarkxc.registry import ENCODERS
from landmarkxc.testing import check_encoder
from toy_encoder import ToyEncoder, register

TEXTS = [f"confidential report{number} on topic{number % 7}" for number in range(50)]


def cached(encoder, texts, folder, progress=None):
    with encoding.caching(folder):
        return encoder.vectors(texts, progress=progress)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    register(tmp_path, monkeypatch)
    return Encoding.choose("toy", {"width": 32})


def test_vectors_have_length_one_and_repeats_are_encoded_once(toy):
    vectors = toy.vectors(["b", "a long one", "b", ""])
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1, 0], abs=1e-3)
    assert np.array_equal(vectors[[2, 1]], toy.vectors(["b", "a long one"]))
    assert toy.start().seen[:3] == ["a long one", "b", ""]


def test_only_new_texts_are_encoded_and_no_text_is_kept(toy, tmp_path):
    cache = tmp_path / "vectors"
    cached(toy, TEXTS[:30], cache)
    later = Encoding(toy.name)
    assert np.array_equal(cached(later, TEXTS, cache), toy.vectors(TEXTS))
    assert sorted(later.start().seen) == sorted(TEXTS[30:])
    (file,) = cache.iterdir()
    assert b"confidential" not in file.read_bytes()
    assert sys.platform == "win32" or stat.S_IMODE(cache.stat().st_mode) == 0o700


def test_other_weights_do_not_share_cached_vectors(toy, tmp_path):
    other = Encoding.choose("toy", {"width": 32, "model": "other"})
    assert not np.allclose(cached(toy, TEXTS, tmp_path), cached(other, TEXTS, tmp_path))


def test_an_interrupted_run_keeps_what_it_finished(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "_TEXTS_A_STEP", 10)

    def interrupt(share):
        if share >= 0.4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(toy, TEXTS, tmp_path, progress=interrupt)
    resumed = Encoding(toy.name)
    cached(resumed, TEXTS, tmp_path)
    assert len(resumed.start().seen) == 30


def test_runs_share_a_cache_at_the_same_time(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "_TEXTS_A_STEP", 5)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: cached(toy, TEXTS, tmp_path / "new"), range(4)))
    assert all(np.array_equal(run, toy.vectors(TEXTS)) for run in runs)


def test_a_cache_that_cannot_be_used_is_named(toy, tmp_path):
    cached(toy, TEXTS, tmp_path / "vectors")
    (file,) = (tmp_path / "vectors").iterdir()
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(lx.SettingError, match=r"is damaged.*delete that file"):
        cached(toy, TEXTS, file.parent)
    with pytest.raises(lx.SettingError, match="name another folder"):
        cached(toy, TEXTS, file)


def test_changed_weights_are_noticed(toy, monkeypatch):
    restored = pickle.loads(pickle.dumps(toy))
    monkeypatch.setattr(ToyEncoder, "fingerprint", lambda self: "retrained")
    with pytest.raises(lx.PluginError, match="other weights"):
        restored.vectors(TEXTS)


def test_a_moved_encoder_is_found_through_the_environment(toy, monkeypatch):
    name = msgspec.structs.replace(toy.name, options={"model": "gone", "width": 32})
    monkeypatch.setenv("LANDMARKXC_ENCODER", "plain")
    assert np.array_equal(Encoding(name).vectors(TEXTS), toy.vectors(TEXTS))


def test_a_missing_plugin_says_what_to_install(toy, monkeypatch):
    monkeypatch.setattr(ENCODERS, "entries", list)
    with pytest.raises(lx.PluginError, match=r"install toy-words$"):
        Encoding(toy.name).start()
    with pytest.raises(lx.PluginError, match=r"install landmarkxc-sentence-transformers$"):
        Encoding.choose("acme/small-model")


def test_encoders_are_listed(toy, capsys):
    assert main(["plugins", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert ("encoder", "toy") in [(row["kind"], row["name"]) for row in rows]


class Centred(ToyEncoder):
    def encode(self, texts, context):
        vectors = super().encode(texts, context)
        return vectors - vectors.mean(axis=0) / 2


class Strict(ToyEncoder):
    def encode(self, texts, context):
        return super().encode([text.encode().decode() for text in texts], context)


class Forgetful(ToyEncoder):
    def options(self):
        return {}


class Constant(ToyEncoder):
    def encode(self, texts, context):
        return np.ones((len(texts), 4))


class Flat(ToyEncoder):
    def encode(self, texts, context):
        return np.ones(len(texts))


@pytest.mark.parametrize(
    ("faulty", "error", "message"),
    [
        (Centred, AssertionError, "its batch"),
        (Strict, AssertionError, "surrogate"),
        (Forgetful, AssertionError, "again"),
        (Constant, AssertionError, "closest"),
        (Flat, lx.PluginError, "shape"),
    ],
)
def test_the_contract_check_catches_faults(faulty, error, message):
    check_encoder(ToyEncoder, {"width": 128})
    with pytest.raises(error, match=message):
        check_encoder(faulty, {"width": 128})
