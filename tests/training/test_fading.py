import numpy as np
import pytest
from scipy.sparse import csr_array

from landmarkxc.training.fading import should_fade


@pytest.mark.parametrize(("place", "fades"), [(0, True), (600, False)])
def test_words_fade_unless_the_subject_comes_late(place, fades):
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 12
    texts = []
    for label in labels:
        words = [f"w{n}" for n in rng.integers(3000, size=600)]
        words[place:place] = [f"s{label}x{n}" for n in rng.integers(20, size=12)]
        texts.append(" ".join(words))
    assert should_fade(texts, csr_array(np.eye(12)[labels]), 1) == fades


@pytest.mark.parametrize("text", ["short", "." * 3000, None])
def test_texts_that_give_no_evidence_fade(text):
    assert should_fade([text] * 40, csr_array(np.eye(40)), 1)
