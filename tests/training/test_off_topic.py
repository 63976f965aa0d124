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


def test_a_concept_is_found_by_its_name_though_every_trained_label_is_common():
    texts, label_lists = generate(2000)
    vocabulary = {label: label for label in {"scanner"}.union(*label_lists)}
    model = lx.Tagger().fit(texts, label_lists, vocabulary=vocabulary).model_
    assert model.label_counts[model.label_counts > 0].min() > 10
    for tags in model.tag(["the scanner will not start", f"scanner: {texts[0]}"]):
        assert dict(tags)["scanner"] > 0.1
