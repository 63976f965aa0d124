import json
import pickle

import numpy as np
import pytest

import landmarkxc as lx
from helpdesk import LABELS, NEW_LABELS, NEW_TEXTS, TEXTS, features, write_jsonl
from landmarkxc.cli import main
from landmarkxc.model import container, vectors
from landmarkxc.model.encoding import unit_rows
from toy_encoder import ToyEncoder, register, translated

TEXTS, LABELS = TEXTS[:800], LABELS[:800]
CONCEPTS = {label: label for labels in LABELS for label in labels} | {
    "c1": "volcano eruption",
    "c2": "violin concerto",
}


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        register(folder, patch)
        patch.setenv("XDG_CACHE_HOME", str(folder))
        yield folder


@pytest.fixture(scope="module")
def model(home):
    tagger = lx.Tagger(encoder="toy", encoder_options={"width": 128})
    return tagger.fit(TEXTS, LABELS, vocabulary=CONCEPTS).model_


@pytest.fixture
def encoded(monkeypatch):
    """The texts that reach any toy encoder."""
    seen, encode = [], ToyEncoder.encode

    def spy(self, texts, context):
        seen.extend(texts)
        return encode(self, texts, context)

    monkeypatch.setattr(ToyEncoder, "encode", spy)
    return seen


def first_is_right(model, texts):
    pairs = zip(model.tag(texts, 1), NEW_LABELS, strict=True)
    return np.mean([bool(tags) and tags[0][0] in labels for tags, labels in pairs])


def test_a_text_in_another_language_gets_tags(model):
    foreign = list(map(translated, NEW_TEXTS))
    plain = lx.Tagger().fit(TEXTS, LABELS).model_
    assert first_is_right(plain, foreign) < 0.3
    assert first_is_right(model, foreign) > 0.7
    assert first_is_right(model, NEW_TEXTS) > first_is_right(plain, NEW_TEXTS) - 0.02


def test_a_concept_without_rows_is_found_by_its_meaning(model):
    (tags,) = model.tag([translated("eruption of a volcano")], 3)
    assert "c1" in dict(tags)


def test_a_text_without_words_gets_no_tags(model):
    assert model.tag(["", " ...\n"]) == [[], []]
    assert model.tag([]) == []


def test_scores_depend_on_neither_the_batch_nor_the_threads(model):
    texts = [*NEW_TEXTS[:40], "", translated(NEW_TEXTS[0]), " ".join(NEW_TEXTS)]
    together = model.tag(texts, n_jobs=2)
    assert together == [model.tag([text], n_jobs=1)[0] for text in texts]
    chances = model.predict_proba(texts)
    assert [tags[0][1] if tags else 0 for tags in together] == pytest.approx(chances.max(axis=1))


def test_a_long_text_is_encoded_once(model, encoded):
    assert model.rows([" ".join(NEW_TEXTS)]).passages is not None
    assert len(encoded) == 1


def test_html_reaches_the_encoder_as_words(model, encoded):
    model.tag(['<html><body class="wide"><p>lost parcel</p></body></html>'])
    assert [text.split() for text in encoded] == [["lost", "parcel"]]


def test_explain_shows_the_encoder(model):
    ((best,),) = lx.explain(model, [translated(NEW_TEXTS[0])], 1)
    assert best.evidence["encoder"] > 0
    shares = [value for _, value in (*best.features, *best.landmarks)]
    assert best.intercept + sum(shares) == pytest.approx(best.raw, abs=1e-3)


def test_saved_pickled_edited_and_compressed_models_agree(model):
    texts = [*NEW_TEXTS[:20], *map(translated, NEW_TEXTS[:20])]
    edited = lx.edit(model, add={"c3": "zeppelin"})
    for copy in (pickle.loads(pickle.dumps(model)), lx.Model.from_bytes(edited.to_bytes())):
        assert copy.tag(texts) == model.tag(texts)
    small = lx.compress(model, NEW_TEXTS, NEW_LABELS, max_loss=0.02)
    assert lx.Model.from_bytes(small.to_bytes()).tag(texts) == small.tag(texts)


@pytest.mark.parametrize("name", ["centre", "whitening", "codes", "familiarity", "name"])
def test_a_file_with_a_short_array_is_refused(model, name):
    arrays = container.unpack(model.to_bytes())
    arrays[f"encoder.{name}"] = arrays[f"encoder.{name}"][:-1]
    with pytest.raises(lx.ModelFileError, match="encoder"):
        lx.Model.from_bytes(container.pack(arrays))


def test_the_model_is_the_same_cached_or_not_on_any_threads(tmp_path, encoded):
    def trained(n_jobs):
        tagger = lx.Tagger(encoder="toy", encoder_cache=tmp_path, n_jobs=n_jobs)
        return tagger.fit(TEXTS[:200], LABELS[:200]).model_.to_bytes()

    first = trained(1)
    assert len(encoded) == len(set(encoded))
    encoded.clear()
    assert trained(2) == first
    assert encoded == []


def test_tagging_caches_nothing(model, encoded):
    for _ in range(2):
        model.tag(TEXTS[:1])
    assert len(encoded) == 2


@pytest.mark.parametrize("n_rows", [1, 3, 30])
def test_an_encoder_stays_however_few_the_rows(n_rows):
    numbers = [[len(labels[0])] for labels in LABELS[:n_rows]]  # labels that have no names
    model = lx.Tagger(encoder="toy").fit(TEXTS[:n_rows], numbers).model_
    assert "encoder" in model.evidence
    assert model.tag([translated(TEXTS[0])], 1)[0][0][0] == str(numbers[0][0])


def test_validation_rows_and_weights_are_taken():
    tagger = lx.Tagger(encoder="toy").fit(
        TEXTS, LABELS, np.arange(len(TEXTS)) % 3, validation=(NEW_TEXTS, NEW_LABELS)
    )
    assert tagger.model_.info["held_out_rows"] == len(NEW_TEXTS)
    assert first_is_right(tagger.model_, list(map(translated, NEW_TEXTS))) > 0.7


def test_an_object_without_an_entry_point_works_but_cannot_be_saved():
    class Own(ToyEncoder):
        pass

    model = lx.Tagger(encoder=Own()).fit(TEXTS[:50], LABELS[:50]).model_
    assert model.tag(NEW_TEXTS[:1])[0]
    with pytest.raises(lx.ModelFileError, match="installed plugin"):
        model.to_bytes()


def test_settings_that_cannot_work_are_refused():
    with pytest.raises(lx.SettingError, match="second stage"):
        lx.Tagger(encoder="toy", rerank=False).fit(TEXTS, LABELS)
    with pytest.raises(lx.SettingError, match="no encoder"):
        lx.Tagger(encoder_options={"width": 8}).fit(TEXTS, LABELS)
    with pytest.raises(lx.SettingError, match="encoders need text"):
        lx.tune(*features(), encoder="toy")


def test_the_command_line_trains_retrains_and_tunes(tmp_path, monkeypatch, encoded, capsys):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "old.jsonl", TEXTS[:200], LABELS[:200])
    write_jsonl(tmp_path / "all.jsonl", TEXTS[:220], LABELS[:220])

    def run(command):
        encoded.clear()
        assert main(command.split()) == 0

    run("train old.jsonl -o a.lxc --encoder toy --encoder-option width=64 --encoder-cache kept")
    run("train all.jsonl -o b.lxc --like a.lxc --encoder-cache kept")
    assert set(TEXTS[200:220]) <= set(encoded)
    assert set(TEXTS[:200]).isdisjoint(encoded)
    settings = lx.load("b.lxc").settings
    assert settings["encoder_options"]["width"] == 64
    assert "kept" not in json.dumps(settings)
    run("tune all.jsonl -o c.lxc --encoder toy --encoder-cache kept --folds 2 --time-budget 1")
    assert len(encoded) == len(set(encoded))
    assert "encoder" in lx.load("c.lxc").evidence
    run("train all.jsonl -o d.lxc --like a.lxc --no-encoder")
    assert "encoder" not in lx.load("d.lxc").evidence
    capsys.readouterr()
    run("explain a.lxc old.jsonl")
    assert "encoder" in capsys.readouterr().out


def test_a_search_on_leading_dimensions_finds_nearly_the_best(monkeypatch):
    monkeypatch.setattr(vectors, "_MULTIPLICATIONS", 48 * 1000)
    random = np.random.default_rng(0)
    labels, texts = (
        unit_rows(random.standard_normal((n, 96)) * np.geomspace(1, 0.3, 96)) for n in (2000, 50)
    )
    rows = np.arange(0, 2000, 2)
    search = vectors.Search(vectors.label_codes(labels), rows, np.zeros(len(rows)))
    found = search.nearest(vectors.text_codes(texts), 4, 1)
    best = rows[(texts @ labels[rows].T).argmax(axis=1)]
    assert (found == best[:, None]).any(axis=1).mean() > 0.95
