"""Labels in each shape that people bring, from files and from Python."""

import csv
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import landmarkxc as lx
from landmarkxc.labels.parse import as_labels

RIGHT = [["a", "b"], ["a"], [], ["b", "c"]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def named(Y, labels):
    return [sorted(str(labels[at]) for at in row.nonzero()[0]) for row in Y.toarray()]


def from_csv(*columns, header=("labels",), **options):
    with open("a.csv", "w", newline="", encoding="utf-8") as file:
        rows = ([f"text {at}", *cells] for at, cells in enumerate(zip(*columns, strict=True)))
        csv.writer(file).writerows([["text", *header], *rows])
    data = lx.read("a.csv", **options)
    return named(data.Y, data.labels)


def read_records(records, **options):
    with open("a.jsonl", "w") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return lx.read("a.jsonl", **options)


def from_json(cells, **options):
    data = read_records(({"text": f"t{at}", "labels": x} for at, x in enumerate(cells)), **options)
    return named(data.Y, data.labels)


def from_python(cells):
    Y, labels = as_labels(cells)
    return named(Y, labels or range(Y.shape[1]))


@pytest.mark.parametrize(
    "cells",
    [
        ["{a,b}", "{a}", "{}", '{b,"c"}'],
        ["[a, b]", "[a]", "[]", "[b, c]"],
        ["{'a', 'b'}", "{'a'}", "set()", "frozenset({'b', 'c'})"],
        ["('a', 'b')", "('a',)", "()", "('b', 'c')"],
        ["['a' 'b']", "[np.str_('a')]", "", "array(['b', 'c'], dtype=object)"],
        ['c("a", "b")', "a", "", "'b', 'c'"],
        ["<a><b>", "<a>", "", "<b> <c>"],
        ["|a|b|", "|a|", "||", " b | c "],
        ["a, b", "a", "", "b, c"],
        ["a，b", "a", "", "b，c"],
        ["['a', 'b', None]", "['a', nan]", "NaN", "['b', 'c']"],
        ["a:1;b:1", "a=true;b=false", "c:0", "a:-1;b:1;c:0.9"],
        ['{"choices": ["a", "b"]}', "a", "", '{"choices": ["b", "c"]}'],
        ["{'a': True, 'b': 1}", '{"a": 0.9, "b": -1}', "{'a': False}", '{"b": "yes", "c": true}'],
    ],
)
def test_printed_collections(cells):
    assert from_csv(cells) == from_json(cells) == from_python(pd.Series(cells)) == RIGHT


@pytest.mark.parametrize(
    "cells",
    [
        [
            {"a": 1.0, "b": 0.5},
            {"a": True, "b": False},
            {"a": -1, "c": None},
            {"b": 1, "c": "accept"},
        ],
        [[" a", "b ", "a"], ["a", None], None, ["b", "c", ""]],
        [
            [{"label": "a", "answer": "accept"}, {"label": "b"}],
            [{"name": "a", "score": 0.8}, {"name": "c", "score": 0.1}],
            [{"was_cancelled": True, "result": [{"value": {"choices": ["a"]}}]}],
            [{"id": 7, "result": [{"id": "x", "value": {"taxonomy": [["a", "b"], ["c"]]}}]}],
        ],
    ],
)
def test_structures_and_negatives(cells):
    assert from_json(cells) == from_python(cells) == RIGHT


@pytest.mark.parametrize(("on", "off"), [(1, 0), (1.0, 0.0), (True, False), (1, -1)])
def test_vectors_and_one_hot_columns(on, off):
    marks = [[on if label in row else off for label in "abc"] for row in RIGHT]
    numbers = [["0", "1"], ["0"], [], ["1", "2"]]
    assert from_json(marks) == from_python(marks) == from_csv(list(map(str, marks))) == numbers
    assert from_csv([" ".join(str(int(mark)) for mark in row) for row in marks]) == numbers
    assert from_csv(*zip(*marks, strict=True), header="abc") == RIGHT
    assert from_python(pd.DataFrame(marks, columns=[*"abc"])) == RIGHT
    assert from_python(pl.DataFrame(marks, schema=[*"abc"], orient="row")) == RIGHT


def test_pairs_of_zero_and_one_are_vectors_and_single_ones_are_numbers():
    assert from_python([[0, 1], [1, 0]]) == from_python([[1], [0]]) == [["1"], ["0"]]
    assert from_json([[3, -1], [-1, -1], [2, 3]]) == [["3"], [], ["2", "3"]]
    assert from_csv(["1", "0"], header=["spam"], label_column="spam") == [["spam"], []]


def test_several_label_columns():
    columns = ["a", "a", "", "b"], ["b", "", "", "c"]
    assert from_csv(*columns, header=["Tag 1", "Tag 2"]) == RIGHT
    for asked in (["x", "y"], "x,y", "x..y", [2, 3]):
        assert from_csv(*columns, header="xy", label_column=asked) == RIGHT
    assert from_python(pd.DataFrame({"x": ["a", "a", None, "b"], "y": columns[1]})) == RIGHT
    with pytest.raises(lx.DataError, match=r"--label-column 'x\.\.y'"):
        from_csv("10", "01", ["Ann", "Bo"], header=["x", "y", "author"])
    with pytest.raises(lx.DataError, match="columns of one kind"):
        from_csv("100", ["Ann", "Bo", "Cy"], header="xy", label_column=["x", "y"])
    with pytest.raises(lx.DataError, match="except that 'x' holds '2'"):
        from_csv("12111", "11011", header="xy")


@pytest.mark.parametrize(
    "cells",
    [
        ["Food, Drink", "Sport"],
        ["Smith, John", "Smith, Jane", "Doe, Jane"],
        ["python pandas", "java spring", "python"],
        ["baking cookies texture", "oven bacon", "eggs"],
        ["food-safety eggs", "oven bacon"] * 9,
        ["Mercury (planet,small)", "Venus"],
        ["['a', 'b'", "['a'"],
        ["['a' 'b' ... 'z']", "['a']"],
        ["a/b", "a/c", "b/c", "a", "b", "c"],
        ["#a#b", "#b#c", "#a"],
        ["0010", "0110", "1000"],
        ["[0.9, 0.1]", "[0.2, 0.8]"],
        ["-1", "0", "1"],
    ],
)
def test_doubtful_cells_are_refused_until_an_option_decides(cells):
    with pytest.raises(lx.DataError, match="--label-separator"):
        from_csv(cells)
    with pytest.raises(lx.DataError, match="pass a list of labels"):
        from_python(pd.Series(cells))
    assert from_csv(cells, label_separator="") == [[cell] for cell in cells]


def test_names_of_several_words_stay_whole_and_plain_combinations_are_split():
    for cells in (["Customer Service", "Billing"], ["late delivery", "wrong size"] * 3):
        assert from_csv(cells) == [[cell] for cell in cells]
    cells = [*"abcd", "a b", "a c", "b c", "b d", "a c d"]
    assert from_csv(cells) == [cell.split() for cell in cells]


def test_debris_and_doubt_in_lists():
    for cells in ([["a,b"], ["b,c"], ["a"]], [["['a'", "'b']"]], [[0, 0, 1], [1, 0], [1]]):
        for read in (from_json, from_python):
            with pytest.raises(lx.DataError, match="look like"):
                read(cells)
    assert from_json([["a,b"], ["a"], [], ["b,c"]], label_separator=",") == RIGHT
    with pytest.raises(lx.DataError, match="two label numbers or a 0/1 vector"):
        from_python([[0, 1], [0, 1]])


def test_real_labels_with_marks_in_them_pass():
    for cells in (
        [["http://x/voc#c_1"], ["http://x/voc#c_2"]],
        [["credit card", "gift card"], ["card", "credit", "gift"]],
        [["a|x", "a|y"], ["b|x"]],
        [["C#"], ["C++"], ["<5"], [":)"], ["a) Physics"], ["Mercury (planet)"]],
    ):
        assert from_json(cells) == cells


def test_spelling():
    assert from_json([["caf\u00e9"], [" cafe\u0301"]]) == [["caf\u00e9"]] * 2
    with pytest.warns(UserWarning, match="'Billing' and 'billing'"):
        assert from_json([["billing"], ["Billing"]]) == [["billing"], ["Billing"]]


def test_integers_in_python():
    assert as_labels([[10], [2]])[1] == list(range(11))
    assert from_python(pd.Series([2, None, 0])) == [["2"], [], ["0"]]
    assert from_python(np.array(["b", "a"])) == from_python(pl.Series(["b", "a"])) == [["b"], ["a"]]
    with pytest.raises(lx.DataError, match="spans 10,000,003 labels"):
        as_labels([[10_000_001], [10_000_002]])


def test_hugging_face_class_names():
    def write(name, names):
        stored = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
        table = pa.table({"text": [*"xyz"], "label": [1, -1, 0]})
        pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(stored)}), name)

    write("a.parquet", ["no", "yes"])
    write("b.parquet", ["yes", "no"])
    data = lx.read("a.parquet")
    assert named(data.Y, data.labels) == [["yes"], [], ["no"]]
    assert from_json([0, 1], like=data) == [["no"], ["yes"]]
    with pytest.raises(lx.DataError, match="class numbers differently"):
        lx.read(["a.parquet", "b.parquet"])


@pytest.mark.parametrize("has_ids", [True, False])
def test_one_row_for_each_label(has_ids):
    rows = [(1, "x", "a"), (2, "y", "a"), (1, "x", "b"), (2, "z", "c")]
    data = read_records(
        {"text": t, "tag": tag} | ({"id": i} if has_ids else {}) for i, t, tag in rows
    )
    assert (data.texts, data.merged_rows) == (["x", "y", "z"], 1)
    assert named(data.Y, data.labels) == [["a", "b"], ["a"], ["c"]]


def test_rejected_rows_are_not_positives():
    for column, yes, no in (
        ("answer", "accept", "reject"),
        ("is_match", True, False),
        ("rejected", 0, 1),
    ):
        rows = [("x", "a", yes), ("x", "b", no), ("y", "a", no), ("y", "b", yes)]
        data = read_records({"text": t, "label": label, column: said} for t, label, said in rows)
        assert named(data.Y, data.labels) == [["a"], ["b"]]
    questions = [
        {"text": "x", "label": "a", "answer": False},
        {"text": "y", "label": "b", "answer": True},
    ]
    assert read_records(questions).Y.nnz == 2  # an answer to the text says nothing of its label
    doubtful = [{"text": "x", "tag": "a", "accepted": 0}, {"text": "y", "tag": "b", "accepted": 1}]
    with pytest.raises(lx.DataError, match="'accepted' may reject"):
        read_records(doubtful)
    assert read_records(doubtful, label_column="tag").Y.nnz == 2
