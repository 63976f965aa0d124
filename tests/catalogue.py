"""A generated subject catalogue, with a vocabulary of which most has no training row.

A text often holds its subjects' names, so names find rare subjects and those with no training row.
Each odd subject mostly comes unmentioned with the even one before it.
"""

import random
from functools import cache
from unittest.mock import patch

import landmarkxc as lx
from landmarkxc.model.sources import SOURCES
from landmarkxc.training.rescoring import Candidates

N_USED, N_CONCEPTS = 160, 400
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_STARTS = random.Random(0).sample([a + b for a in _SYLLABLES for b in _SYLLABLES], 4000)
# No two words start alike, so none is taken for another's inflection.
WORDS = [start + "lon" for start in _STARTS]

IDS = [f"http://example.org/c?n={n}" for n in range(N_CONCEPTS)]
NAMES = [WORDS[n] if n % 3 else f"{WORDS[n]} {WORDS[400 + n]}" for n in range(N_CONCEPTS)]
FINNISH, SYNONYMS = WORDS[800:1200], WORDS[1200:1600]
VOCABULARY = lx.Vocabulary(
    tuple(IDS),
    {"en": tuple(NAMES), "fi": tuple(FINNISH)},
    {"en": {n: (name,) for n, name in enumerate(SYNONYMS)}},
    tuple(f"{n:03}" for n in range(N_CONCEPTS)),
    "en",
)
UNUSED = N_CONCEPTS - 1
"""A concept that no training row has, or mentions."""
STRANGERS = WORDS[3900:]
"""Words of no text and no name."""


def documents(n_rows, seed, n_subjects=N_USED):
    rng = random.Random(seed)
    popularity = [1 / (rank + 4) for rank in range(n_subjects)]
    texts, label_lists = [], []
    for _ in range(n_rows):
        subjects = set(rng.choices(range(n_subjects), popularity, k=2))
        phrases = rng.sample(WORDS[2600:3900], 5)
        for n in sorted(subjects):
            phrases += rng.sample(WORDS[1600 + 4 * (n % 250) :][:4], rng.randint(0, 2))
            if rng.random() < 0.7:
                phrases.append(rng.choice([NAMES[n], NAMES[n], SYNONYMS[n], FINNISH[n]]))
        if rng.random() < 0.2:
            phrases.append(rng.choice(NAMES[:UNUSED]))  # a mention that is not the subject
        subjects |= {n + 1 for n in sorted(subjects) if n % 2 == 0 and rng.random() < 0.8}
        rng.shuffle(phrases)
        texts.append(" ".join(phrases))
        label_lists.append([IDS[n] for n in sorted(subjects)])
    return texts, label_lists


TEXTS, LABELS = documents(700, seed=1)
NEW_TEXTS, NEW_LABELS = documents(200, seed=2, n_subjects=N_CONCEPTS)
ROW_IDS = [f"doc-{at}" for at in range(len(TEXTS))]
LONG_TEXT = " ".join(NEW_TEXTS[:30])


def by_name(label_lists, names=NAMES):
    return [[names[IDS.index(label)] for label in labels] for labels in label_lists]


@cache
def tagger(**settings):
    return lx.Tagger(**settings).fit(TEXTS, LABELS, vocabulary=VOCABULARY, ids=ROW_IDS)


def model(**settings):
    return tagger(**settings).model_


@cache
def full_model():
    """Has every source of evidence, whatever held-out rows would show, and an added label."""
    with every_source():
        fitted = lx.Tagger(neighbours=True).fit(TEXTS, LABELS, vocabulary=VOCABULARY, ids=ROW_IDS)
    assert {"context", "landmarks", "names", "neighbours"} <= set(fitted.model_.evidence)
    return lx.edit(fitted.model_, add={"added": STRANGERS[0]})


def every_source():
    choose = Candidates.choose
    kinds = list(SOURCES)
    return patch.object(Candidates, "choose", lambda self, _required: choose(self, kinds))


def write_vocabulary(path):
    rows = [",".join(row) + "\n" for row in zip(IDS, NAMES, FINNISH, strict=True)]
    path.write_text("".join(["uri,label_en,label_fi\n", *rows]), encoding="utf-8")
    return path
