"""These tests fetch sentence-transformers/all-MiniLM-L6-v2 (90 MB) on their first run."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from huggingface_hub import constants
from landmarkxc_sentence_transformers import SentenceEncoder, convert
from landmarkxc_sentence_transformers.files import ModelFiles

import landmarkxc as lx
from landmarkxc.testing import check_encoder

NAME = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = [
    "Yeast",
    "Why does my sourdough collapse in the oven?",
    "Irrigation and salinity\nFarmers in the delta report falling yields. " * 30,
    "Why does my laptop freeze in the morning?",
]


def encode(texts, **options):
    return SentenceEncoder(**{"model": NAME, **options}).encode(texts, lx.Context(n_threads=2))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ModelFiles.find(NAME, None).folder, tmp_path / "encoder")


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("quantise", [True, False])
def test_contract(quantise):
    check_encoder("sentence-transformers", {"model": NAME, "quantise": quantise})


def test_a_fresh_conversion_agrees_with_the_library_and_prints_nothing(
    tmp_path, monkeypatch, capfd
):
    from sentence_transformers import SentenceTransformer

    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    vectors = encode(TEXTS, max_tokens=100)
    assert capfd.readouterr() == ("", "")
    reference = SentenceTransformer(str(ModelFiles.find(NAME, None).folder))
    reference.max_seq_length = 100
    assert (vectors * reference.encode(TEXTS)).sum(axis=1).min() > 0.99
    for graph in tmp_path.glob("landmarkxc/*/model.onnx"):
        graph.write_bytes(b"cut short")
    assert np.array_equal(encode(TEXTS, max_tokens=100), vectors)


def test_a_model_that_8_bits_would_harm_runs_in_full_precision(tmp_path, monkeypatch):
    monkeypatch.setattr("landmarkxc_sentence_transformers._best_device", lambda: "cpu")
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(convert, "_LARGEST_WEIGHT", 2)
    with pytest.warns(UserWarning, match="8 bits would change its vectors"):
        vectors = encode(TEXTS)
    assert np.array_equal(vectors, encode(TEXTS, quantise=False))


def test_the_token_limit_and_the_prefix_decide_what_is_read():
    start = "the farmers in the delta say that the water is too salty for "
    texts = [start + "rice", start + "their cattle and goats"]
    assert np.allclose(*encode(texts, max_tokens=8, quantise=False), atol=1e-2)
    assert not np.allclose(*encode(texts), atol=1e-2)
    assert np.array_equal(encode(["rice"], prefix="query: "), encode(["query: rice"]))
    choices = [{}, {"max_tokens": 8}, {"prefix": "query: "}]
    assert len({SentenceEncoder(NAME, **each).fingerprint() for each in choices}) == 3


def test_a_converted_model_runs_without_pytorch_or_the_hub(monkeypatch):
    options = SentenceEncoder(NAME).options()
    encode(TEXTS)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    program = f"""
import sys, landmarkxc as lx, landmarkxc_sentence_transformers as plugin
plugin._best_device = lambda: "cpu"
assert plugin.SentenceEncoder(**{options!r}).encode(["bread"], lx.Context()).shape == (1, 384)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_fingerprint_follows_the_weights_and_not_the_place(folder):
    original = SentenceEncoder(NAME).fingerprint()
    assert SentenceEncoder(folder).fingerprint() == original
    with (folder / "model.safetensors").open("r+b") as weights:
        weights.seek(-4, 2)
        weights.write(b"\1\2\3\4")
    assert SentenceEncoder(folder).fingerprint() != original


def test_a_models_own_code_is_not_run(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w').close()")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    edit_json(folder / "config.json", lambda config: config.update(own))
    with pytest.raises(lx.SettingError, match="needs code of its own"):
        encode(TEXTS, model=folder)
    edit_json(folder / "modules.json", lambda modules: modules[1].update(type="own.Pooling"))
    with pytest.raises(lx.SettingError, match=r"needs the code 'own\.Pooling'"):
        SentenceEncoder(folder)
    assert not (folder / "ran").exists()


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(lx.SettingError, match="no weights in safetensors format"):
        SentenceEncoder(folder)


def test_a_missing_model_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(lx.PluginError, match=r"hf download acme/absent$"):
        SentenceEncoder("acme/absent")
    with pytest.raises(lx.SettingError, match="there is no encoder folder"):
        SentenceEncoder(tmp_path / "absent")


@pytest.mark.parametrize("options", [{"max_tokens": 0}, {"prefix": 3}, {"quantise": "no"}])
def test_bad_options_are_named(options):
    with pytest.raises(lx.SettingError, match=next(iter(options))):
        SentenceEncoder(NAME, **options)
