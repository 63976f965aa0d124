"""Documents and label names in each format, as people and programs save them."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

import landmarkxc as lx
from landmarkxc.io import read_label_names, source

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
TABLE = 'id,title,text,labels\n007,Crème,"Stir, then\n""wait""",null|1.50\n8,,Plain,\n'
ROWS = [("007", 'Crème\nStir, then\n"wait"', ["1.50", "null"]), ("8", "Plain", [])]
RECORDS = [
    {"id": "007", "title": "Crème", "text": 'Stir, then\n"wait"', "labels": ["null", "1.50"]},
    {"id": "8", "title": None, "text": "Plain", "labels": None},
]
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")

    def write(name, content):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return write


def rows_of(path, **options):
    data = lx.read(path, **options)
    labels = [[data.labels[at] for at in row.nonzero()[0]] for row in data.Y.toarray()]
    return list(zip(data.ids, data.texts, labels, strict=True))


def delimited(rows, delimiter, **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue()


CELLS = list(csv.reader(io.StringIO(TABLE)))
SAME_ROWS = {
    "clean.csv": TABLE,
    "bom-crlf.csv": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "cr.csv": TABLE.replace("\n", "\r").rstrip(),
    "semicolons.csv": delimited(CELLS, ";"),
    "quoted.tsv": delimited(CELLS, "\t", quoting=csv.QUOTE_ALL),
    "title.csv": "Text\nExported, May\n,,,\n" + TABLE + "\n,,,\n",
    "case.csv": TABLE.replace("id,title,text,labels", "ID,Title,BODY,Tags"),
    "padded.csv": 'id, title, text, labels\n007, Crème, "Stir, then\n""wait""", null| 1.50\n'
    "8, , Plain",
    "pandas.csv": TABLE.replace("null|1.50", "\"['null', '1.50']\""),
    "table-without-suffix": TABLE,
    "clean.jsonl": JSONL,
    "numbers.jsonl": "\ufeff\r\n" + JSONL.replace('"1.50"', "1.50").replace("\n", "\r\n\r\n"),
    "lines-without-suffix": JSONL,
}


@pytest.mark.parametrize("block_bytes", [3, source.BLOCK_BYTES])
@pytest.mark.parametrize("name", SAME_ROWS)
def test_variants_give_the_same_rows(write, monkeypatch, name, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    assert rows_of(write(name, SAME_ROWS[name])) == ROWS


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_compression_and_parquet(tmp_path, suffix):
    table = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(RECORDS), table, row_group_size=1)
    for name, content in (("a.csv", TABLE.encode()), ("a.parquet", table.getvalue())):
        with xopen(tmp_path / (name + suffix), "wb", threads=0) as file:
            file.write(content)
        assert rows_of(tmp_path / (name + suffix)) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(write, encoding):
    path = write("a.csv", TABLE.encode(encoding))
    assert rows_of(path, encoding=encoding) == ROWS
    with pytest.raises(lx.DataError, match=r"line \d: .*--encoding"):
        lx.read(path)


def test_long_cell_leaves_the_csv_module_alone(write):
    text = "word, " * 400_000
    assert lx.read(write("a.csv", f'text,tag\n"{text}",a\n')).texts == [text]
    assert csv.field_size_limit() == 131072


def test_named_columns(write):
    path = write("a.csv", "key,q,a,text,cls\n1,Why,Because,no,x y\n")
    names = {"text_column": ["Q", "a"], "label_column": "cls", "id_column": "key"}
    assert rows_of(path, label_separator=" ", **names) == [("1", "Why\nBecause", ["x", "y"])]
    with pytest.raises(lx.DataError, match="no column 'class'"):
        lx.read(path, label_column="class")


def test_quotes_in_an_unquoted_tsv_are_text(write):
    path = write("a.tsv", 'text\ttag\n"Open\ta\n12 inch"\tb\n"Hi" there\tc\n')
    assert lx.read(path).texts == ['"Open', '12 inch"', '"Hi" there']


def test_fasttext_and_annif(write):
    assert rows_of(write("a.txt", "__label__a x__label__y z __label__b\n\nbare\n")) == [
        (0, "x__label__y z", ["a", "b"]),
        (1, "bare", []),
    ]
    path = write("a.tsv", 'My corpus\n"Quoted"\t<http://x/1,2> <http://x/3>\n')
    assert rows_of(path) == [(0, '"Quoted"', ["http://x/1,2", "http://x/3"])]
    assert lx.read(write("a.jsonl", '{"text": "t", "tags": ["<b>"]}')).labels == ["<b>"]


def test_annifs_three_formats_agree(formats_dir):
    first, *others = (rows_of(path) for path in formats_dir.glob("annif/documents.*"))
    assert len(first) == 6404
    assert others == [first, first]


def test_several_files_and_standard_input(write, monkeypatch):
    pipe = io.BufferedReader(io.BytesIO(gzip.compress(b"__label__z last\n")))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(pipe))
    paths = [write("a.csv", TABLE), write("a.jsonl", JSONL)]
    assert rows_of([*paths, "-"]) == [*ROWS, (4, "last", ["z"])]
    with pytest.raises(lx.DataError, match="text and feature files"):
        lx.read([*paths, write("a.svm", "1 1:1\n")])
    with pytest.raises(lx.DataError, match=r"b\.csv has no labels"):
        lx.read([*paths, write("b.csv", "text\nhello\n")])


def test_unlabelled_file_has_texts_and_no_matrix(write):
    data = lx.read(write("a.txt", "One, two and three\n\nFour\n"))
    assert data.texts == ["One, two and three", "", "Four"]
    with pytest.raises(lx.DataError, match="--label-file"):
        data.labels_for(["a"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "foo,bar\n1,2\n", "no text column among 'foo', 'bar'"),
        ("a.txt", "foo,bar\n1,2\n", "no text column among 'foo', 'bar'"),
        ("a.csv", "text,text\n1,2\n", "several columns"),
        ("a.csv", "text,tags,category\n1,2,3\n", "--label-column"),
        ("a.csv", 'text,tags\nx,"a, b; c"\n', "--label-separator"),
        ("a.csv", "text,tags\nx,a b\nx,b a\nx,a\n", "--label-separator"),
        ("a.csv", 'text,tags\n"x\ny",a\nx,y,z\n', "line 4: 3 cells for 2"),
        ("a.csv", 'text,tags\nx,a\n"x,a\ny,b\n', "line 3: a quoted cell"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": \n', "line 3: not one JSON object"),
        ("a.jsonl", '{"text": "a"}\n{"txt": "b"}\n', "line 2: no text column"),
        ("a.jsonl", '{"text": "a", "tags": [["b"]]}', "line 1: a label must be"),
        ("a.jsonl", '{"text": ' + "[" * 100_000, "line 1"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)[:-9], "cut short"),
        ("a.parquet", "PAR1 and no more", "cannot be read as Parquet"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_file_names_the_cause(write, name, content, message):
    with pytest.raises(lx.DataError, match=message):
        lx.read(write(name, content))


texts = st.text(st.characters(codec="utf-8", exclude_characters="\r") | st.sampled_from('",;\n '))
labels = st.sets(st.text("ab23.-", min_size=1).map("x{}".format)).map(sorted)


@seeded
@given(st.lists(st.tuples(texts, labels), min_size=1), st.sampled_from(",;"))
def test_any_documents_come_back(write, documents, delimiter):
    rows = [(f"d{at}", text, tags) for at, (text, tags) in enumerate(documents)]
    header = ("id", "text", "labels")
    table = delimited([header, *((i, text, "|".join(tags)) for i, text, tags in rows)], delimiter)
    lines = (json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) for row in rows)
    assert rows_of(write("a.csv", table)) == rows
    assert rows_of(write("a.jsonl", "\n".join(lines))) == rows


pieces = [
    "text",
    "labels",
    "@relation 'a -C 1'",
    "@attribute a {0,1}",
    "@data",
    "__label__",
    "<a:b>",
]
noise = st.sampled_from([*(piece.encode() for piece in pieces), *map(bytes, zip(b"\0\xff"))])
noise |= st.sampled_from([bytes([byte]) for byte in b"\n\n\n\r\t ,;:\"'{}[]\\01"])


@settings(seeded, max_examples=400)
@given(st.lists(noise, max_size=25).map(b"".join), st.sampled_from([None, *lx.io.FORMATS]))
def test_any_bytes_are_read_or_refused(write, content, name):
    try:
        data = lx.read(write("noise", content), format=name)
    except lx.DataError as error:
        assert "noise" in str(error)  # noqa: PT017
    else:
        assert len(data.ids) == (len(data.texts) if data.X is None else data.X.shape[0])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", '\ufeffg:1\t"Tea", green\r\n\r\n<g:2>\tRice\t641.3\r\n'),
        ("a.csv", 'Subjects\nuri,label_en\ng:1,"""Tea"", green"\ng:2,Rice\n'),
        ("a.csv", 'g:1;"""Tea"", green"\ng:2;Rice\n'),
        ("a.txt", 'g:1 "Tea", green\n\ng:2 Rice'),
    ],
)
def test_label_names(write, name, content):
    assert read_label_names(write(name, content)) == {"g:1": '"Tea", green', "g:2": "Rice"}


def test_label_with_two_names_is_refused(write):
    with pytest.raises(lx.DataError, match="line 2: 'a' is already named 'One'"):
        read_label_names(write("a.tsv", "a\tOne\na\tTwo\n"))
