import re
import unicodedata
from collections import Counter
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import landmarkxc as lx
from landmarkxc.features.text import RULES, Featuriser
from landmarkxc.model.migrations import _TEXT_RULES_OF_1


def terms(text, bigrams=False):
    featuriser = Featuriser.fit([text], bigrams=bigrams, n_threads=1)
    return set(featuriser.terms.decode().split("\n")[:-1])


def words(text):
    return {term for term in terms(text) if term[0] != "#" and term[-1] != "*"}


def row_of(featuriser, text):
    X = featuriser.transform([text])
    return dict(zip(map(featuriser.feature_name, X.indices), X.data, strict=True))


def title_of(text, others=()):
    """The words of three or more letters that give grams, once `others` have been learnt too."""
    row = row_of(Featuriser.fit([text, *others], bigrams=False, n_threads=1), text)
    return {
        w for w in row if w.isalpha() and {f"#{f'<{w}>'[:5]}", f"#{f'<{w}>'[-5:]}"} <= row.keys()
    }


def twin(texts):
    """Sublinear TF-IDF of ASCII texts with a title line, as one dict for each."""
    bags = []
    for text in texts:
        title, body = (re.findall("[a-z0-9]+", line) for line in text.lower().split("\n", 1))
        bag = Counter()
        for place, word in enumerate(title + body, 1):
            count = 2.5 if place <= len(title) else min(1, 60 / place) ** 0.75
            bag.update(dict.fromkeys([word, f"{word[:5]}*"][: 1 + (len(word) > 4)], count))
        for word in title:
            bag.update(f"#{f'<{word}>'[at : at + 5]}" for at in range(len(word) - 2))
        bags.append(bag)
    seen = Counter(term for bag in bags for term, n in bag.items() if n >= 0.1)
    idf = {n: round(8 * (1 + np.log((1 + len(texts)) / (1 + n)))) / 8 for n in seen.values()}
    rows = []
    for bag in bags:
        row = {t: min(n, 1 + np.log(max(n, 1))) * idf[seen[t] or 1] for t, n in bag.items()}
        length = np.linalg.norm([*row.values()])
        rows.append({t: value / length for t, value in row.items() if bag[t] >= 0.1})
    return rows


def test_rows_match_the_plain_twin():
    texts = ["Red apples\nApples, red APPLES and 2 pears.", "Pears\nripe pears", "A b\nred wine"]
    numbers = np.random.default_rng(0).zipf(1.3, 9000)
    texts.append("A long report\n" + " ".join(f"w{n}" for n in numbers) + " pears")
    featuriser = Featuriser.fit(texts, bigrams=False, n_threads=2)
    # The core rounds a faded count to a 64th.
    for text, wanted, error in zip(texts, twin(texts), [1e-6, 1e-6, 1e-6, 1e-2], strict=True):
        assert row_of(featuriser, text) == pytest.approx(wanted, rel=error)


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
    assert "#<bodi" not in terms("lengthy " * 100 + "bodies")


PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset=utf-8><title>Rye bread | Site</title>
<style>p > a { color: red }</style><script async>if (a<b) write("<p>junk</p>")</script></head>
<body><nav><a href="/">Home</a></nav><!-- a <p>comment</p> -->
<h1 class='x > y'>Rye
  <em>bread</em></h1><p>Caf&eacute; cr&#232;me &amp; <b>b</b>utter</p>
<footer>Legal</footer></body>"""
BODY = "Café crème & butter"


@pytest.mark.parametrize(
    "marked_up",
    [
        PAGE,
        PAGE.upper(),
        f"{PAGE}<script>cut short",
        f"<html><title>Rye bread</title><p>{BODY}",
        f"<h2>Rye bread</h2>{BODY}",
        f"<div><my-card id=1><p>Rye\nbread</p></my-card><p>{BODY}</p></div>",
        'Rye bread\n<p>Caf&#xE9; <a href="http://a.org/?b=c">crème</a>&nbsp;butter</p>',
        "Rye bread<br>Café crème butter<br/>",
        "Rye bread\nCaf&eacute; cr&egrave;me &amp; butter",
        "<table><tr><td>Rye</td><td>bread</td></tr></table><a>Café</a><a>crème</a> butter",
        '# Rye bread\n[Café](https://a.org/b_(c) "hover") crème [butter](#fat)',
        f"[![build](a.svg)](http://ci.org)\n\n## Rye bread\n{BODY}",
        "Rye bread\n[Café]: https://a.org/b crème butter",
    ],
)
def test_markup_gives_the_row_of_what_a_reader_sees(marked_up):
    plain = f"Rye bread\n{BODY}"
    featuriser = Featuriser.fit([plain, marked_up, *"abcdefgh"], bigrams=False, n_threads=1)
    assert row_of(featuriser, marked_up) == pytest.approx(row_of(featuriser, plain))


@pytest.mark.parametrize(
    "text",
    [
        "if a<b and c>d then x <- y",
        "std::vector<int> v; List<Object> o; cout << i; #include <time.h>",
        "Write to Ann <ann@example.org> or see <http://example.org/page>",
        "<script> does not run in my <head> or <body>",
        "Why is the <br> tag not a <p> tag?",
        'Centre it\nI have <div class="box">text</div> and it fails',
        "Use `<b>bold</b>` or\n```\n<p>para</p>\n```\nor\n\n    <em>stress</em>",
        "call handlers[i](event.name) with &ref; and R&D; [sic](really)",
        "an open <!-- comment and <a href='quote",
    ],
)
def test_text_that_only_looks_like_markup_keeps_its_words(text):
    assert words(text) == set(re.findall("[a-z0-9]+", text.lower()))


def test_code_in_a_page_keeps_its_words():
    assert words("<p>Use <code>&lt;div&gt;</code> or vector<int></p>") == {
        "use",
        "div",
        "or",
        "vector",
        "int",
    }


@pytest.mark.parametrize(
    "opening",
    [
        "<",
        "<a ",
        '<a b="',
        "<a b='\" ",
        "<!--",
        "<nav>",
        "<h1> ",
        "<h2></h2>",
        "[a](",
        "![",
        "&",
        "`",
        "\n",
    ],
)
def test_a_flood_of_unclosed_markup_hides_nothing(opening):
    featuriser = Featuriser.fit(["first last"], bigrams=False, n_threads=1, fade=False)
    assert {"first", "last"} <= row_of(featuriser, f"<p>first</p>{opening * 200_000} last").keys()


QUESTION = "Storing yeast\nDoes yeast keep? All advice on storing it is welcome."


@pytest.mark.parametrize(
    "idle", ["Hi all,", "Liebe Kollegen,", "大家好，", "Hello everyone!", "Hi,\n\nSorry,"]
)
def test_a_line_that_says_nothing_is_not_the_title(idle):
    assert title_of(f"{idle}\n{QUESTION}", [QUESTION] * 2) == {"storing", "yeast"}
    featuriser = Featuriser.fit([QUESTION], bigrams=False, n_threads=1)
    row = row_of(featuriser, f"{idle}\n{QUESTION}")
    assert row["#yeast"] > 0.8 * row_of(featuriser, QUESTION)["#yeast"]


def test_a_line_that_opens_many_texts_is_not_the_title():
    others = [f"Dear support\nticket{n}" for n in range(50)]
    assert title_of("Dear support\nprinter jams", others) == {"printer", "jams"}
    assert title_of("Dear support\nprinter jams") == {"dear", "support"}


def test_short_real_titles_stay_titles():
    assert title_of("Yeast\nKeeping things\nYeasts keep things airy") == {"yeast"}
    assert title_of("Yeast\nHow long does it keep?") == {"yeast"}
    unechoed = "Yeast\nKeeping things\nThings are keeping badly"
    others = ["Yeast\nfresh yeast", *(f"other{n}" for n in range(30))]
    assert title_of(unechoed, others) == {"yeast", "keeping", "things"}
    assert title_of(f"# {unechoed}") == title_of(f"---\ntitle: {unechoed}\n---") == {"yeast"}


def test_a_long_line_has_its_first_sentence_as_title():
    assert title_of("Dr. Who bakes bread. Nothing " + "else " * 30) == {"who", "bakes", "bread"}
    assert title_of("Short line. Two sentences") == {"short", "line", "two", "sentences"}


def test_without_fading_a_word_counts_the_same_anywhere():
    text = "x\nearly " + "y " * 3000 + "later"
    row = row_of(Featuriser.fit([text], bigrams=False, n_threads=1, fade=False), text)
    assert row["early"] == row["later"]
    assert "later" not in terms(text)


def test_the_rules_of_format_1_read_everything_as_plain_lines():
    rules = msgspec.structs.replace(RULES, **_TEXT_RULES_OF_1)
    learnt = Featuriser.fit(["all", "span", "early", "later"], bigrams=False, n_threads=1)
    old = replace(learnt, rules=rules)
    row = row_of(old, "Hi all,\n<span>early</span> " + "y " * 3000 + "later")
    assert row.keys() == {"all", "#<all>", "span", "early", "early*", "later", "later*"}
    assert row["early"] == row["later"]
    assert row_of(old, "span y y. " + "y " * 60).keys() == {"span"}


def test_bigrams_are_optional():
    assert "to be" in terms("to be", bigrams=True) - terms("to be")


def test_forgetting_rare_terms_changes_no_other_value():
    texts = ["x\nshared one x", "x\nshared two x", "x\nthree x"]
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
