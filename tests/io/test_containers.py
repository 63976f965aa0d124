"""Folders, JSON arrays, workbooks, matrices and name files, and formats that are not read."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import landmarkxc as lx
from landmarkxc.io import arrays, read_label_names, source

RECORDS = [{"text": "one", "labels": ["a"]}, {"text": "two", "labels": ["a", "b"]}]
RIGHT = (["one", "two"], ["a", "b"], [[1, 0], [1, 1]])
X = np.array([[0, 1.5, 0], [0, 0, 0], [2, 0, -3], [1, 1, 0]], np.float32)
Y = np.array([[1, 0], [0, 0], [1, 1], [0, 1]])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(paths, **options):
    data = lx.read(paths, **options)
    return data.texts, data.labels, data.Y.toarray().tolist()


@pytest.mark.parametrize("name", ["a.json", "a"])
@pytest.mark.parametrize("indent", [None, 1])
def test_json_arrays(name, indent):
    assert read(write(name, "\ufeff" + json.dumps(RECORDS, indent=indent))) == RIGHT
    assert read(write("b.json", json.dumps({"v": 1, "data": RECORDS}, indent=indent))) == RIGHT
    with pytest.raises(lx.DataError, match="item 2: not a JSON object"):
        read(write(name, json.dumps([RECORDS[0], 7], indent=indent)))


def test_dotted_paths():
    nested = [{"doc": {"t": r["text"]}, "by": [{"tag": x} for x in r["labels"]]} for r in RECORDS]
    pq.write_table(pa.Table.from_pylist(nested), "a.parquet")
    for name in (write("a.jsonl", lines(nested)), "a.parquet"):
        assert read(name, text_column="doc.t", label_column="by.tag") == RIGHT
        with pytest.raises(lx.DataError, match=r"no column 'doc\.title'"):
            read(name, text_column=["doc.title", "doc.t"], label_column="by.tag")


@pytest.mark.parametrize("block_bytes", [3, source.BLOCK_BYTES])
def test_absent_keys_are_nulls_wherever_they_first_appear(monkeypatch, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    records = [{"text": "x"}] * 60 + [{"id": 1}, {"title": "T", "text": "y", "tags": [1.50]}]
    data = lx.read(write("a.jsonl", lines(records)))
    assert (data.texts[59:], data.labels, data.Y.nnz) == (["x", "", "T\ny"], ["1.5"], 1)


def test_columns_by_number():
    name = write("a.txt", "0\ta\tone\n1\ta,b\ttwo\n")
    assert read(name, text_column=3, label_column="2") == RIGHT
    with pytest.raises(lx.DataError, match="--text-column 3 --label-column 2"):
        read(name)


def test_other_rows_are_never_a_header():
    for text in ("jam\nDescription\ncard\n", "Text\nmore\n", "jam\nTitle, description\nok\n"):
        assert lx.read(write("a.txt", text)).texts == text.splitlines()
    assert read(write("a.tsv", "Text\t<http://x/1>\nTitle\t<http://x/2>\n"))[0] == ["Text", "Title"]
    assert read(write("a.csv", "__label__a ,text\n__label__b, __label__a y\n"))[1] == ["a", "b"]


def test_label_prefix_and_label_file():
    assert read(write("a.txt", "@a one\n@a @b two\n"), label_prefix="@") == RIGHT
    assert read(write("t.txt", "one\ntwo\n"), label_file=write("l.txt", "a\na;b\n")) == RIGHT
    with pytest.raises(lx.DataError, match=r"has 2 rows, and l\.txt has labels for 1"):
        read("t.txt", label_file=write("l.txt", "a\n"))


def test_folder_of_documents():
    for name, content in {
        "1.txt": "one\n",
        "1.key": "a\n",
        "x/2.txt": "two",
        "x/2.tsv": "a\tA\nb\tB",
    }.items():
        write(f"docs/{name}", content)
    assert read("docs") == RIGHT
    assert lx.read("docs").ids == ["1", "x/2"]
    assert lx.read(write("docs/3.txt", "a\n\nb\n"), format="document").texts == ["a\n\nb"]
    with pytest.raises(lx.DataError, match=r"3\.txt has no \.tsv or \.key"):
        read("docs")


def test_folders_as_spark_writes_them():
    for at, record in enumerate(RECORDS):
        write(f"j/part-0000{at}.json", lines([record | ({"title": ""} if at else {})]))
        pq.write_table(pa.Table.from_pylist([record]), write(f"p/day={at}/part-00000.parquet", ""))
    for junk in ("j/_SUCCESS", "j/.part-00000.json.crc", "j/part-00002.json", "p/_temporary/x.csv"):
        write(junk, "")
    assert read("j", text_column=["title", "text"]) == read("p") == RIGHT
    write("mixed/a.csv", "text\nx\n"), write("mixed/b.txt", "y")
    with pytest.raises(lx.DataError, match="choose with --format"):
        read("mixed")


def test_files_must_agree():
    first = write("a.csv", "title,text,tags\nx,y,a\n")
    with pytest.raises(lx.DataError, match="beside 'summary'"):
        read([first, write("b.csv", "title,summary,tags\nx,y,a\n")])
    with pytest.raises(lx.DataError, match="must agree"):
        read([first, write("b.csv", "title,text,category\nx,y,a\n")])
    with pytest.raises(lx.DataError, match="could be separated"):
        read([write("a.csv", "text,tags\nx,a|b\n"), write("b.csv", "text,tags\nx,a;b\n")])


def test_workbook():
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    for name in ("Data", "More"):
        sheet = book.create_sheet(name)
        for row in (["Tickets"], ["ID", "Text", "Tags"], [7, "one", "a"], [], [8, "two", "a;b"]):
            sheet.append(row)
        book.save(f"{name}.xlsx")
    assert read("Data.xlsx") == read("More.xlsx", sheet="More") == RIGHT
    assert lx.read("Data.xlsx").ids == [7, 8]
    with pytest.raises(lx.DataError, match="--sheet"):
        read("More.xlsx")


def test_matrices(monkeypatch):
    monkeypatch.setattr(arrays, "_BAND_VALUES", 2)
    np.save("c.npy", X), np.save("f.npy", np.asfortranarray(X)), np.savez("d.npz", X)
    for kind in ("csr", "csc", "coo"):
        sparse.save_npz(f"{kind}.npz", sparse.csr_array(X).asformat(kind))
    sparse.save_npz("Y.npz", sparse.csr_array(Y))
    pair = (
        write("X.txt", "4 3\n1:1.5\n\n0:2 2:-3\n0:1 1:1\n"),
        write("Y.txt", "4 2\n0:1\n\n0:1 1:1\n1:1\n"),
    )
    names = ["c.npy", "f.npy", "d.npz", "csr.npz", "csc.npz", "coo.npz"]
    for data in (
        *(lx.read(x, label_file="Y.npz") for x in names),
        lx.read(pair),
        lx.read(["c.npy", "Y.npz"]),
    ):
        assert (data.X.toarray().tolist(), data.Y.toarray().tolist()) == (X.tolist(), Y.tolist())
    np.save("objects.npy", np.array([[{}]]), allow_pickle=True)
    np.save("nan.npy", np.where(X == 2, np.nan, X))
    write("short.npy", Path("c.npy").read_bytes()[:-3])
    for name, cause in (("objects", "not numbers"), ("nan", "row 3"), ("short", "cut short")):
        with pytest.raises(lx.DataError, match=cause):
            lx.read(f"{name}.npy")
    with pytest.raises(lx.DataError, match="features first"):
        lx.read(["Y.npz", "c.npy"])


@pytest.mark.parametrize("kind", [pa.list_(pa.float64()), pa.list_(pa.float32(), 3), None])
def test_a_vector_is_features_and_never_text(kind):
    columns = {"embedding": X.tolist(), "labels": [["a"], [], ["a", "b"], ["b"]]}
    name = "a.parquet" if kind else write("a.jsonl", lines(pa.table(columns).to_pylist()))
    pq.write_table(pa.table(columns | {"embedding": pa.array(X.tolist(), kind)}), "a.parquet")
    data = lx.read(name)
    assert (data.X.toarray().tolist(), data.Y.toarray().tolist()) == (X.tolist(), Y.tolist())
    for path in (name, write("a.csv", 'embedding\n"[0.1, 0.2, 0.3]"\n')):
        with pytest.raises(lx.DataError, match="vector of numbers is not a text"):
            lx.read(path, text_column="embedding")


def test_other_formats_are_refused_by_name():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.csv", "text\nx\n")
    foreign = {
        "a.zip": "zip archive",
        write("a.csv", Path("a.zip").read_bytes()): "zip archive",
        write("a", '<?xml version="1.0"?>\n<a/>'): "XML",
        write("b", b"%PDF-1.7\n\xe2\xe3"): "PDF",
        write("c", pickle.dumps([1])): "pickle",
        write("d", bytes(100)): "binary data",
    }
    for name, kind in foreign.items():
        with pytest.raises(lx.DataError, match=kind) as caught:
            lx.read(name)
        assert "encoding" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "hot tea\nrice, wild\n"),
        ("a.csv", 'uri,notation,label_en,label_fi\n0,4.1,hot tea,tee\n1,,"rice, wild",riisi\n'),
        ("a.tsv", "name\tid\nhot tea\t0\nrice, wild\t1\n"),
        (
            "a.json",
            lines([{"uid": "L7", "title": "hot tea"}, {"uid": "L3", "title": "rice, wild"}]),
        ),
        ("a.json", '{"id2label": {"0": "hot tea", "1": "rice, wild"}}'),
        ("a.json", '["hot tea", "rice, wild"]'),
    ],
)
def test_names_by_header_and_by_line(name, content):
    names = read_label_names(write(name, content), labels=["0", "1"])
    assert names == {"0": "hot tea", "1": "rice, wild"}


def test_too_few_names_by_line_are_refused():
    with pytest.raises(lx.DataError, match="the data has a label 2"):
        read_label_names(write("a.txt", "tea\nrice\n"), labels=["1", "2"])


def test_sparks_vectors_and_maps():
    vectors = [
        {"type": 0, "size": 3, "indices": [1], "values": [1.5]},
        {"type": 1, "size": None, "indices": None, "values": [2.0, 0.0, -3.0]},
    ]
    marks = pa.array([[("a", True), ("b", False)], [("b", True)]], pa.map_(pa.string(), pa.bool_()))
    pq.write_table(pa.table({"features": vectors, "labels": marks}), "a.parquet")
    data = lx.read("a.parquet")
    assert data.X.toarray().tolist() == X[[0, 2]].tolist()
    assert (data.labels, data.Y.toarray().tolist()) == (["a", "b"], [[1, 0], [0, 1]])
