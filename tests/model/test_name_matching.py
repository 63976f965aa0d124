import random
from math import prod

import numpy as np
import pytest

import catalogue
import landmarkxc as lx
from core_source import constants
from landmarkxc._util.sparse import row_entries
from landmarkxc.features.names import MATCH_NUMBERS, NameIndex
from landmarkxc.features.text import Featuriser

INFLECTED, REINFLECTED, COMPOUNDED, REORDERED, CLEAR, IN_TITLE, INSIDE, FADE = constants(
    "name*pp",
    "kInflected kReinflected kCompounded kReordered kClearFit kInTitle kInsideLonger kFadeAfter",
)
(LONGEST_SUFFIX,) = constants("name*pp", "kLongestSuffix")


def matches(names, texts):
    """Return, for each text, the numbers of each name that it holds."""
    labels = np.arange(len(names), dtype=np.int32)
    index = NameIndex(tuple(names), labels, np.zeros(len(names), np.uint8), len(names))
    featuriser = Featuriser.fit(texts, bigrams=False, n_threads=1)
    found = featuriser.rows(texts, 3, {"": index}).found[""]
    rows = [{} for _ in texts]
    for row, label, numbers in zip(
        found.labels.row_numbers(), found.labels.indices, found.numbers, strict=True
    ):
        rows[row][names[label]] = dict(zip(MATCH_NUMBERS, numbers.tolist(), strict=True))
    return rows


def word_fit(own, word, in_title):
    key = own[: max(len(own) - 2, 4)]
    if not word.startswith(key):
        return 0
    shared = max(size for size in range(len(own) + 1) if word.startswith(own[:size]))
    added, lost = len(word) - shared, len(own) - shared
    if lost:
        return REINFLECTED * (added + lost <= 4)
    if added > 2:
        return COMPOUNDED * (in_title or added <= LONGEST_SUFFIX)
    return INFLECTED if added else 1


def twin(names, words, n_in_title):
    """For a text in which no two words start alike: each name's fit, strength and first word."""
    hits = {}
    for name in names:
        best = [
            max((word_fit(own, w, at < n_in_title), at) for at, w in enumerate(words))
            for own in name.split()
        ]
        fits, places = zip(*best, strict=True)
        span = max(places) - min(places) + 1
        if all(fits) and span <= 2 * len(places):
            order = 1 if list(places) == sorted(places) else REORDERED
            hits[name] = prod(fits) * len(places) / span * order, min(places), max(places)
    longest = np.zeros(len(words))
    for name, (fit, first, last) in hits.items():
        longest[first : last + 1] = longest[first : last + 1].clip(
            len(name.split()) * (fit >= CLEAR)
        )
    found = {}
    for name, (fit, first, last) in hits.items():
        worth = fit * (IN_TITLE if last < n_in_title else 1) / np.sqrt(1 + first / FADE)
        worth *= INSIDE if min(longest[[first, last]]) > len(name.split()) else 1
        found[name] = [fit, np.log2(1 + 4 * worth), np.log2(1 + first)]
    return found


def test_matches_are_the_twins():
    rng = random.Random(0)
    stems = [word[: rng.choice([4, 5, 7])] for word in catalogue.WORDS[:14]]
    names = sorted({" ".join(rng.sample(stems, rng.randint(1, 3))) for _ in range(200)})

    def inflected(stem):
        return stem[: rng.choice([9, 9, 9, 6, 4])] + rng.choice(
            ["", "", "", "s", "en", "ing", "house"]
        )

    word_lists = [[*map(inflected, rng.sample(stems, 12))] for _ in range(150)]
    texts = [f"{' '.join(words[:4])}\n{' '.join(words[4:])}" for words in word_lists]
    n_matches = 0
    for words, found in zip(word_lists, matches(names, texts), strict=True):
        expected = twin(names, words, 4)
        assert found.keys() == expected.keys()
        for name, numbers in found.items():
            own = [numbers[key] for key in ("fit", "strength", "first place")]
            assert own == pytest.approx(expected[name], abs=0.01)
        n_matches += len(found)
    assert n_matches > 2000


SCRIPTS = {
    "Latin": ("Crème brûlée", "Two CRÈME BRÛLÉES, please", "Two crème caramels, please"),
    "Cyrillic": ("железная дорога", "История железной дороги в Сибири", "Железная руда Сибири"),
    "Devanagari": ("जलवायु परिवर्तन", "भारत में जलवायु परिवर्तन का असर", "भारत में जलवायु का असर"),
    "Chinese": ("气候变化", "关于全球气候变化的研究报告", "关于全球气候的研究报告"),
    "Japanese": ("機械学習", "これは機械学習についての本です", "これは機械についての本です"),
    "Korean": ("기후 변화", "이 보고서는 기후 변화를 다룬다", "이 보고서는 기후를 다룬다"),
    "Thai": ("ภาวะโลกร้อน", "รายงานเรื่องภาวะโลกร้อนในประเทศไทย", "รายงานเรื่องภาวะเศรษฐกิจในประเทศไทย"),
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_concept_is_found_by_its_name_in_any_script(script):
    name, holding, lacking = SCRIPTS[script]
    vocabulary = dict(zip(catalogue.IDS, catalogue.NAMES, strict=True)) | {"it": name}
    model = (
        lx.Tagger().fit(catalogue.TEXTS[:100], catalogue.LABELS[:100], vocabulary=vocabulary).model_
    )
    with_it, without = model.tag([holding, lacking])
    assert with_it[0][0] == "it"
    assert "it" not in dict(without)
    assert lx.explain(model, [holding], 1)[0][0].match.name == name


@pytest.mark.parametrize(
    ("name", "text", "is_found"),
    [
        ("Mercury (planet)", "the orbit of mercury", True),
        ("Mercury (planet)", "the orbit of a planet", False),
        ("Bank <Institut>", "die Banken", True),
        ("水星（行星）", "水星的轨道", True),
        ("cat", "two cats", True),
        ("cat", "a catalogue", False),
        ("AI", "aid and air", False),
        ("ISO 9001", "iso 90012", False),
        ("air fryer", "air and oil are what a fryer needs", False),
        ("air fryer", '<a class="air fryer">a link</a><p>text</p>', False),
        ("", "anything", False),
        ("?!", "what ?!", False),
    ],
)
def test_what_counts_as_a_match(name, text, is_found):
    assert bool(matches([name], [text])[0]) == is_found


def test_repeated_matches_are_counted_and_spread():
    once, often = (
        row["yeast"] for row in matches(["yeast"], ["yeast a b c", "yeast yeast yeast yeast"])
    )
    assert (once["count"], once["spread"], often["count"], often["spread"]) == (0, 0, 2, 0.75)


@pytest.mark.parametrize("names", [catalogue.NAMES, catalogue.SYNONYMS, catalogue.FINNISH])
def test_every_kind_of_name_finds_a_concept_with_no_training_row(names):
    name = names[catalogue.UNUSED]
    (best,) = lx.explain(catalogue.model(), [f"{catalogue.STRANGERS[1]} {name}"], 1)[0]
    assert (best.label, best.match.name, best.match.place) == (catalogue.IDS[-1], name, 2)


def test_a_long_text_is_cut_into_equal_passages_of_its_own_words():
    model = catalogue.model()
    longest, usual = model.intake.passages
    words = catalogue.LONG_TEXT.split()
    rows = model.rows([" ".join(words[:longest]), catalogue.LONG_TEXT])
    count = -(-len(words) // usual)
    assert (rows.passages.owners.tolist(), rows.passages.offsets.tolist()) == ([1], [0, count])
    ends = len(words) * np.arange(count + 1) // count
    twins = model.rows([" ".join(words[ends[at] : ends[at + 1]]) for at in range(count)])
    for ours, theirs in (
        (rows.passages.rows.X, twins.X),
        (rows.passages.rows.found["names"].labels, twins.found["names"].labels),
    ):
        for at in range(count):
            np.testing.assert_allclose(row_entries(ours, at), row_entries(theirs, at), rtol=1e-6)


def test_a_name_that_is_confined_to_titles_counts_beside_its_labels_others():
    names, text = ("yeast", "hiiva"), "hiiva here\nthe body has yeast"
    featuriser = Featuriser.fit([text], bigrams=False, n_threads=1)
    (titles_only,) = constants("name*pp", "kTitlesOnly")
    anywhere, confined = (
        featuriser.rows([text], 1, {"": NameIndex(names, np.zeros(2, np.int32), kinds, 1)}).found[
            ""
        ]
        for kinds in np.array([[0, 0], [0, titles_only]], np.uint8)
    )
    assert anywhere.numbers[0, MATCH_NUMBERS.index("count")] == 1
    assert np.array_equal(confined.numbers, anywhere.numbers)


def test_matches_do_not_depend_on_the_words_that_were_met_before():
    names, text = ["yeast", "rye bread"], "yeasted rolls\nthe bread of rye, and yeastings"
    (most_known,) = constants("name*pp", "kMostKnown")
    strangers = " ".join(f"word{number}" for number in range(2 * int(most_known)))
    moved = "rolls\nyeasted yeastcakes"
    found = matches(names, [text, moved])
    assert found == matches(names, [moved, text])[::-1]
    assert set(found[0]) == set(names)
    in_title, in_body = matches(names, ["<h1>yeastextract</h1>rolls", "<h1>rolls</h1>yeastextract"])
    assert (list(in_title), list(in_body)) == (["yeast"], [])
    (around,) = matches(names, [f"rolls\nyeast {strangers} yeast, rye bread"])
    assert {name: found["count"] for name, found in around.items()} == {"yeast": 1, "rye bread": 0}
