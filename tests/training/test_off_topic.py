import numpy as np

import landmarkxc as lx
from landmarkxc.demo import generate


def test_a_text_on_another_subject_gets_no_likely_tag():
    """In these rows, length tells how many labels there are. That must not hold for any text."""
    texts, label_lists = generate(2500, seed=1)
    vocabulary = {label: label for labels in label_lists for label in labels} | {"fax": "fax"}
    model = lx.Tagger().fit(texts, label_lists, vocabulary=vocabulary).model_
    assert model.second_stage is not None
    unknown = [f"word{number}" for number in range(40)]
    others = [" ".join(["the", *unknown[:length], "when"]) for length in (2, 8, 14, 40)]
    assert model.predict_proba(others).max() < 0.15
    assert np.median(model.predict_topk(generate(50, seed=2)[0], 1).scores) > 0.9
