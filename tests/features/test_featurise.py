import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import landmarkxc as lx
from landmarkxc.features.text import Featuriser


def terms(text, bigrams=False):
    featuriser = Featuriser.fit([text], bigrams=bigrams, n_threads=1)
    return set(featuriser.terms.decode().split("\n")[:-1])


def words(text):
    return {term for term in terms(text) if term[0] != "#" and term[-1] != "*"}


def twin(texts):
    """Sublinear TF-IDF of ASCII texts with a title line, as one dict for each."""
    bags = []
    for text in texts:
        title, body = (re.findall("[a-z0-9]+", part) for part in text.lower().split("\n", 1))
        bag = Counter([*body, *(f"{word[:5]}*" for word in body if len(word) > 4)])
        for word in title:
            bag.update(dict.fromkeys([word, f"{word[:5]}*"][: 1 + (len(word) > 4)], 2.5))
            bag.update(f"#{f'<{word}>'[at : at + 5]}" for at in range(len(word) - 2))
        bags.append(bag)
    seen = Counter(term for bag in bags for term in bag)
    idf = {t: round(8 * (1 + np.log((1 + len(texts)) / (1 + n)))) / 8 for t, n in seen.items()}
    rows = [{t: (1 + np.log(n)) * idf[t] for t, n in bag.items()} for bag in bags]
    return [{t: v / np.linalg.norm([*row.values()]) for t, v in row.items()} for row in rows]


def test_rows_match_the_plain_twin():
    texts = ["Red apples\nApples, red APPLES and 2 pears.", "Pears\nripe pears", "A b\nred\nwine"]
    featuriser = Featuriser.fit(texts, bigrams=False, n_threads=2)
    X = featuriser.transform(texts).to_scipy().toarray()
    for row, wanted in zip(X, twin(texts), strict=True):
        assert {featuriser.feature_name(f): row[f] for f in np.flatnonzero(row)} == pytest.approx(
            wanted
        )


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Straße STRASSE ﬁn ＦＩＮ", {"strasse", "fin"}),
        ("cafe\u0301 CAFÉ", {"café"}),
        ("ΟΔΟΣ οδος", {"οδοσ"}),
        ("हिन्दी भाषा", {"हिन्दी", "भाषा"}),
        ("كِتَاب", {"كِتَاب"}),
        ("東京都abc", {"東", "京", "都", "東京", "京都", "abc"}),
        ("น้ำดี", {"น้ํา", "าดี", "น้ําดี"}),
        ("co\u00adoperate C C++ c# a+b", {"cooperate", "c", "c++", "c#", "a", "b"}),
        ("nul\0byte lone\ud800half 🍕", {"nul", "byte", "lone", "half", "🍕"}),
    ],
)
def test_words_in_any_script(text, wanted):
    assert words(text) == wanted


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(max_codepoint=0xD7A3, categories=["L", "M", "N", "Zs"]), max_size=30))
def test_composed_and_decomposed_text_give_the_same_terms(text):
    composed, decomposed = (unicodedata.normalize(form, f"a {text}") for form in ("NFC", "NFD"))
    if "\u0345" not in decomposed:  # the one mark that folds to a letter
        assert terms(composed) == terms(decomposed)


def test_only_a_title_or_a_short_text_gets_character_grams():
    assert "#<titl" in terms("title\nbodies")
    assert "#<bodi" not in terms("title\nbodies")
    assert "#<shor" in terms("short text")
    assert terms("lengthy " * 100) == {"lengthy", "lengt*"}


def test_bigrams_are_optional():
    assert "to be" in terms("to be", bigrams=True) - terms("to be")


def test_forgetting_rare_terms_changes_no_other_value():
    texts = ["x\nshared one", "x\nshared two", "x\nthree"]
    whole = Featuriser.fit(texts, bigrams=False, n_threads=1)
    used = np.array([whole.feature_name(f) == "one" for f in range(len(whole.idf))])
    smaller, stays = whole.keeping(used)
    assert smaller.terms == b"one\nshare*\nshared\nx\n"
    wanted = whole.transform(texts).to_scipy().toarray()[:, stays]
    assert np.array_equal(smaller.transform(texts).to_scipy().toarray(), wanted)


def test_text_with_no_known_word_gets_no_tags():
    tagger = lx.Tagger().fit(["baking bread", "roasting meat"], [["a1"], ["b2"]])
    tags = tagger.tag(["", "...", "shortbread", "breads"], k=1)
    assert [[label for label, _ in row] for row in tags] == [[], [], [], ["a1"]]
    rows = tagger.model_.rows(["bread and meat"])
    assert (rows.words, rows.unknown_words) == (3, 1)


def test_label_names_are_evidence_for_labels_that_have_rows():
    texts, labels = ["first text", "second text"] * 3, [["1"], ["2"]] * 3
    names = {"1": "Astronomy", "2": "Botany", "3": "Chemistry"}
    tagger = lx.Tagger().fit(texts, labels, label_names=names)
    assert [row[0][0] for row in tagger.tag(["botany", "astronomy"])] == ["2", "1"]
    assert tagger.model_.label_names == ("Astronomy", "Botany")
    with pytest.raises(lx.DataError, match="no label name belongs"):
        lx.Tagger().fit(texts, labels, label_names={"9": "Zoology"})


@pytest.mark.parametrize(
    ("texts", "cause"),
    [("one text", "list of texts"), (["fine", None], "text 1 is a NoneType"), (np.eye(2), "texts")],
)
def test_anything_but_texts_is_refused(texts, cause):
    with pytest.raises(lx.DataError, match=cause):
        Featuriser.fit(["word"], bigrams=False, n_threads=1).transform(texts)
