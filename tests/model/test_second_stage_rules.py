"""What holds for every model with a second stage."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import catalogue
import landmarkxc as lx
from catalogue import IDS, NAMES, STRANGERS, UNUSED
from generated import long_tail
from landmarkxc._util.sparse import row_entries
from landmarkxc.model import container, ranking

ODD = [catalogue.LONG_TEXT, "", STRANGERS[5], NAMES[UNUSED], f"{STRANGERS[0]} {NAMES[1]}"]
TEXTS = [*catalogue.NEW_TEXTS[:40], *ODD]


@cache
def of_features():
    with catalogue.every_source():
        return lx.LandmarkClassifier().fit(*long_tail()).model_


@pytest.fixture(params=["text", "features"])
def case(request):
    if request.param == "text":
        return catalogue.full_model(), TEXTS
    assert of_features().evidence == ("context", "landmarks")
    return of_features(), long_tail(45, draw=1)[0]


def everything(model, data, **keywords):
    return model.tag(data, model.n_labels, **keywords)


@pytest.mark.parametrize("tail_power", [0, 0.5])
def test_k_and_the_threshold_only_cut_one_ranking(case, tail_power):
    model, data = case
    whole = everything(model, data, tail_power=tail_power)
    for k in (1, 5, 33, 50):
        assert model.tag(data, k, tail_power=tail_power) == [row[:k] for row in whole]
    for threshold in (1e-7, 0.001, 0.3):
        passing = [[tag for tag in row if tag[1] >= threshold] for row in whole]
        assert model.tag(data, None, threshold=threshold, tail_power=tail_power) == passing


def test_the_batch_and_the_threads_change_nothing(case, monkeypatch):
    model, data = case
    whole, scores = model.tag(data, 40, n_jobs=1), model.decision_function(data, n_jobs=1)
    with ThreadPoolExecutor(4) as pool:
        alone = pool.map(lambda at: model.tag(data[at : at + 1], 40)[0], range(len(whole)))
        assert list(alone) == whole
    monkeypatch.setattr(ranking, "_BAND_ROWS", 7)
    assert model.tag(data, 40, n_jobs=3) == whole
    assert np.array_equal(model.decision_function(data, n_jobs=3), scores)
    assert model.tag(data[:0]) == []


def test_other_labels_stay_below_the_candidates_in_their_linear_order(case):
    model, data = case
    rows = model.rows(data[:40])
    candidates = model.ranker.shortlist(rows, 1).candidates
    raw, linear = model.decision_function(data[:40]), model.scorer.scores(rows.X, 1)
    for row in range(40):
        own = row_entries(candidates, row)[0]
        others = np.setdiff1d(np.flatnonzero(model.label_counts), own)
        assert raw[row, others].max() < raw[row, own].min()
        assert np.ptp(raw[row, others] - linear[row, others]) < 1e-4
        assert model.probabilities(raw[row, others]).max() > 0


@pytest.mark.parametrize("tail_power", [0, 0.5])
def test_tags_have_the_dense_probabilities(case, tail_power):
    model, data = case
    chances, top = model.predict_proba(data), model.predict_topk(data, 45, tail_power=tail_power)
    for row, (labels, scores) in enumerate(zip(*top, strict=True)):
        labels, scores = labels[labels >= 0], scores[labels >= 0]
        np.testing.assert_allclose(scores, chances[row, labels], rtol=1e-4, atol=1e-12)
        if not tail_power:
            assert np.delete(chances[row], labels).max() <= min(scores, default=0) * 1.0001 + 1e-9


def test_probabilities_come_from_the_raw_scores(case):
    model, data = case
    chances, is_tagged = model.predict_proba(data), [bool(row) for row in model.tag(data)]
    assert np.array_equal(
        model.probabilities(model.decision_function(data))[is_tagged], chances[is_tagged]
    )
    assert not chances[np.logical_not(is_tagged)].any()


def test_explanations_agree_with_the_tags_and_add_up(case):
    model, data = case
    raw, sources = model.decision_function(data), set()
    for row, (tags, explained) in enumerate(
        zip(model.tag(data, 40), lx.explain(model, data, 40), strict=True)
    ):
        assert [(each.label, each.score) for each in explained] == tags
        for each in explained:
            assert each.raw == pytest.approx(raw[row, model.table.find(each.label)], abs=1e-3)
            shares = [*dict(each.features).values(), *dict(each.landmarks).values()]
            assert sum([*shares, *each.evidence.values()]) == pytest.approx(each.raw, abs=1e-6)
            assert each.label not in dict(each.landmarks)
            sources |= {name for name, share in each.evidence.items() if share}
            sources |= {"landmarks"} if each.landmarks else set()
    assert sources >= set(model.evidence)


def test_neighbours_are_named_by_id_and_have_the_label():
    (explained,) = lx.explain(
        catalogue.full_model(), catalogue.TEXTS[17:18], labels=catalogue.LABELS[17]
    )
    for each in explained:
        assert each.neighbours[0] == ("doc-17", pytest.approx(1, abs=0.2))
        assert all(
            each.label in catalogue.LABELS[catalogue.ROW_IDS.index(row)]
            for row, _ in each.neighbours
        )


def test_retiring_or_excluding_landmarks_moves_no_other_score(case):
    model, data = case
    gone = [model.table.labels[column] for column in model.landmarks[:8]]
    expected = [[tag for tag in row if tag[0] not in gone][:40] for row in everything(model, data)]
    assert expected != model.tag(data, 40)
    assert model.tag(data, 40, exclude=gone) == expected
    assert lx.edit(model, retire=gone).tag(data, 40) == expected


def test_only_ranks_a_small_subset_with_the_same_scores(case):
    model, data = case
    rare = [model.table.labels[at] for at in np.flatnonzero(model.label_counts)[-7:]]
    expected = [[tag for tag in row if tag[0] in rare][:5] for row in everything(model, data)]
    assert model.tag(data, only=rare) == expected
    assert {len(row) for row in expected[:40]} == {5}


@pytest.mark.parametrize("kind", ["second stage", "linear", "format 1"])
def test_adding_names_moves_no_other_score(kind):
    if kind == "format 1":
        model = lx.load(Path(__file__).parent / "samples" / "format-1-text.lxc")
        texts = [model.intake.feature_name(at) for at in range(0, model.n_features, 9)]
    else:
        model, texts = catalogue.model(rerank=kind != "linear"), TEXTS
    assert bool(model.evidence) == (kind == "second stage")
    known = model.table.labels[0]
    texts = [*texts, *(f"{text} air fryers" for text in texts), f"{texts[3]} quokka"]
    edited = lx.edit(model, add={"air-fryer": ["air fryer", "airfryer"], known: "quokka"})
    for copy in (edited, lx.Model.from_bytes(edited.to_bytes())):
        before, after = model.decision_function(texts), copy.decision_function(texts)
        assert np.array_equal(after[:, 1:-1], before[:, 1:])
        assert np.array_equal(after[:-1, 0], before[:-1, 0])
        assert after[-1, 0] >= before[-1, 0]
        assert copy.tag(texts[:-1], exclude="air-fryer") == model.tag(texts[:-1])
        assert [row[0][0] for row in copy.tag(["an airfryer", "a quokka"])] == ["air-fryer", known]
        assert [("air-fryer" in dict(row)) for row in copy.tag(texts, None, threshold=0.05)] == [
            "air fryers" in text for text in texts
        ]


def test_saving_and_pickling_change_nothing(case):
    model, data = case
    expected = model.tag(data, 40), lx.explain(model, data[:5])
    for copy in (lx.Model.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model))):
        assert copy.to_bytes() == model.to_bytes()
        assert (copy.tag(data, 40), lx.explain(copy, data[:5])) == expected


@pytest.mark.parametrize("bound", [0.01, 0.05])
def test_compression_bounds_the_loss_of_the_whole_model(bound):
    model, (texts, labels) = catalogue.model(max_loss=None), catalogue.documents(1500, seed=3)
    small = lx.compress(model, texts, labels, max_loss=bound)
    assert small.evidence == model.evidence != ()
    assert small.scorer.n_weights < 0.8 * model.scorer.n_weights
    assert lx.compare(model, small, texts, labels).loss <= bound


def test_training_prunes_the_whole_model_within_its_bound():
    whole, pruned = catalogue.model(max_loss=None), catalogue.model(max_loss=0.02)
    assert pruned.evidence
    assert pruned.scorer.n_weights < 0.8 * whole.scorer.n_weights
    assert lx.compare(whole, pruned, *catalogue.documents(3000, seed=4)).loss <= 0.02


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("added.labels", 60_000),
        ("neighbours.index.order", 60_000),
        ("weights.chunks", 1),
        ("neighbours.labels.gaps", 60_000),
        ("landmarks.propagation.gaps", 60_000),
        ("landmarks.propagation.values", np.inf),
        ("rescorer.weights", 1e30),
        ("names.own", b'[[9999, "name"]]'),
        ("neighbours.ids", b"[]"),
        (
            "labels.vocabulary",
            b'{"language":"","translations":{"fi":[]},"synonyms":{},"notations":null}',
        ),
    ],
)
def test_values_that_do_not_fit_are_refused(name, value):
    arrays = container.unpack(catalogue.full_model().to_bytes())
    if isinstance(value, bytes):
        arrays[name] = np.frombuffer(value, np.uint8)
    else:
        arrays[name] = arrays[name].astype(np.uint16 if isinstance(value, int) else np.float32)
        arrays[name][0] = value
    with pytest.raises(lx.ModelFileError, match=name.partition(".")[0]):
        lx.Model.from_bytes(container.pack(arrays))


def test_a_concept_is_a_tag_only_where_something_speaks_for_it():
    model = catalogue.model()
    silent, named = model.tag([NAMES[1], f"{NAMES[1]} {NAMES[UNUSED]}"], 100)
    assert IDS[UNUSED] not in dict(silent)
    assert IDS[UNUSED] in dict(named[:5])
