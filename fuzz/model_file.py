"""A model file either is refused with a clear error, or loads and serves without a crash.

Changing a file's bytes only ever meets the checksum. So the fuzzer's input is a list of edits to
the arrays, manifest and header of a real model, which is then packed and signed again.
"""

import contextlib
import json
import math
import sys
from unittest.mock import patch

import atheris
import numpy as np

with atheris.instrument_imports(include=["landmarkxc"]):
    import landmarkxc as lx
    from landmarkxc import demo
    from landmarkxc.model import container
    from landmarkxc.model.sources import SOURCES
    from landmarkxc.training.rescoring import Candidates

DTYPES = sorted(container._DTYPES)
JSON_ARRAYS = ["manifest", "labels.vocabulary", "names.own", "neighbours.ids", "added.names"]
ODD_JSON = [None, True, -1, 0, 1, 2**31 - 1, 2**63, 1e308, 1e-320, "", "rbf", "ridge", [], [[]], {}]
ODD_FLOATS = [0.0, -1.0, 1e-40, 3e38, -3e38, 1e300, math.inf, math.nan]


def samples():
    """Return (arrays, input) for models that between them have every kind of part."""
    texts, label_lists = demo.generate(700)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 6))
    Y = (X @ rng.normal(size=(6, 9)) > 1).astype(int)
    names = {"en": ("bill", "air fryer"), "fi": ("lasku", "")}
    vocabulary = lx.Vocabulary(
        ("billing", "fryer"), names, {"en": {1: ("oven",)}}, ("1", "2"), "en"
    )
    choose = Candidates.choose  # every source stays, whatever held-out rows show
    with patch.object(Candidates, "choose", lambda self, _: choose(self, SOURCES)):
        tagger = lx.Tagger(neighbours=True).fit(texts, label_lists, vocabulary=vocabulary)
        reranked = lx.LandmarkClassifier(n_landmarks=3).fit(X, Y).model_
    assert {"landmarks", "names", "neighbours"} <= set(tagger.model_.evidence)
    queries = [f"{texts[0]} quokka, air fryers", "", " ".join(texts[:20])]
    routed = [
        lx.LandmarkClassifier(n_landmarks=3, **settings).fit(X, Y).model_
        for settings in ({"outlier_regressor": None}, {"regressor": "rbf", "calibrate": False})
    ]
    models = [
        (lx.edit(tagger.model_, add={"new": "quokka"}, rename={"login": "access"}), queries),
        (lx.Tagger(rerank=False).fit(texts, label_lists).model_, queries),
        *((model, X[:3]) for model in [reranked, *routed]),
    ]
    return [(container.unpack(model.to_bytes()), data) for model, data in models]


def edited_json(value, choices):
    if not isinstance(value, dict | list) or not value or choices.ConsumeIntInRange(0, 7) == 0:
        return choices.PickValueInList([*ODD_JSON, choices.ConsumeInt(1)])
    key = choices.PickValueInList(list(value if isinstance(value, dict) else range(len(value))))
    if choices.ConsumeIntInRange(0, 7) == 0:
        del value[key]
    else:
        value[key] = edited_json(value[key], choices)
    return value


def overwritten(content, choices):
    start = choices.ConsumeIntInRange(0, len(content))
    patch = choices.ConsumeBytes(choices.ConsumeIntInRange(1, 4))[: len(content) - start]
    return content[:start] + patch + content[start + len(patch) :]


def edit_array(arrays, choices):
    name = choices.PickValueInList(sorted(arrays))
    array = arrays[name]
    match choices.ConsumeIntInRange(0, 6):
        case 0:
            del arrays[name]
        case 1:
            arrays[name] = array.astype(choices.PickValueInList(DTYPES))
        case 2:
            arrays[name] = np.resize(array, choices.ConsumeIntInRange(0, array.size + 2))
        case 3:
            arrays[name] = arrays[choices.PickValueInList(sorted(arrays))]
        case 4:
            arrays[name] = array[None]
        case 5 if array.dtype.kind == "f":
            arrays[name] = np.full_like(array, choices.PickValueInList(ODD_FLOATS))
        case _:
            content = overwritten(array.tobytes(), choices)
            arrays[name] = np.frombuffer(content, array.dtype).reshape(array.shape)


def edited_file(arrays, choices):
    if choices.ConsumeBool():
        name = choices.PickValueInList([name for name in JSON_ARRAYS if name in arrays])
        value = edited_json(json.loads(arrays[name].tobytes()), choices)
        arrays[name] = np.frombuffer(json.dumps(value).encode(), np.uint8)
    for _ in range(choices.ConsumeIntInRange(0, 3)):
        edit_array(arrays, choices)
    content = container.pack(arrays)
    if choices.ConsumeIntInRange(0, 3) == 0:  # the header, or the compressed frames
        stated = container.stated_checksum(content)
        content = overwritten(content, choices)
        content = content.replace(stated.encode(), container._checksum(content, stated).encode())
    return content


def try_one(data):
    choices = atheris.FuzzedDataProvider(data)
    arrays, rows = choices.PickValueInList(SAMPLES)
    with np.errstate(all="ignore"):
        content = edited_file(dict(arrays), choices)
    try:
        model = lx.Model.from_bytes(content)
    except lx.LandmarkError:
        return
    with contextlib.suppress(lx.LandmarkError):
        top = model.predict_topk(rows, 4, n_jobs=1)
        assert ((top.indices >= -1) & (top.indices < model.n_labels)).all()
        model.predict_proba(rows, n_jobs=1)
        lx.inspect(model)
        lx.explain(model, rows, 2, n_jobs=1)
        lx.inspect(model, model.table.labels[-1])
        lx.tag_columns(model, rows, 40, only="*", language="fi", n_jobs=1)
        model.tag(rows, tail_power=0.5, n_jobs=1)
        model.tag(rows, precision=0.5, n_jobs=1)


SAMPLES = samples()
atheris.Setup([*sys.argv, "-len_control=0", "-max_len=96"], try_one)
atheris.Fuzz()
