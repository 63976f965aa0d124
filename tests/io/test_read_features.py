"""Feature files: LIBSVM, the Extreme Classification format and ARFF."""

import gzip
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

import landmarkxc as lx
from landmarkxc import _core

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
ARFF = """% a comment
@RELATION 'demo: -C 2'
@attribute 'first label' {0,1}
@attribute second {1,0}
@attribute size real
@attribute colour {red,'light blue'}
@attribute note string
@DATA
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")

    def read(content, name="data.txt", **options):
        (folder / name).write_bytes(content.encode())
        return lx.read(folder / name, **options)

    return read


def test_keeps_empty_rows_and_adds_repeated_features(read):
    data = read("4 4 3\n2,0,2 3:1 0:.5 3:+2e0\n 1:1\n\n1\n\n\n")
    assert data.X.toarray().tolist() == [[0.5, 0, 0, 3], [0, 1, 0, 0], [0] * 4, [0] * 4]
    assert data.Y.toarray().tolist() == [[1, 0, 1], [0, 0, 0], [0, 0, 0], [0, 1, 0]]
    assert (data.labels, data.ids) == (["0", "1", "2"], [0, 1, 2, 3])


def test_ids_are_never_shifted(read):
    data = read("# made by hand\r\n1, 2 qid:7 1:5 # why\r\n\r\n \r\n2 2:6")
    assert data.X.toarray().tolist() == [[0, 5, 0], [0, 0, 0], [0, 0, 6]]
    assert data.Y.toarray().tolist() == [[0, 1, 1], [0, 0, 0], [0, 0, 1]]


def test_fits_a_models_width_and_labels(read):
    data = read("1,3 0:1 4:2\n3 1:3\n")
    assert data.inputs(7).shape == (2, 7)
    assert data.inputs(2).toarray().tolist() == [[1, 0], [0, 3]]
    assert data.unseen(["3", "9"]) == ["1"]
    assert data.labels_for(["3", "9"]).toarray().tolist() == [[1, 0, 1], [1, 0, 0]]
    with pytest.raises(lx.DataError, match="has 5 features, and the model has 2"):
        read("1 5 2\n1 0:1\n").inputs(2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0 1:1\n0 1:x\n", "line 2: '1:x' has a value that is not a number"),
        ("0 1:1\n0 1:nan\n", "line 2: .* not a finite"),
        ("0 1:1\n0 1:1e400\n", "line 2: .* not a finite"),
        ("0 1:1\n0 1:3e38 1:3e38\n", "line 2: the values of feature 1"),
        ("0 1:1\n0 -1:1\n", "line 2: '-1:1' is not feature:value"),
        ("cat 1:1\n0 1:1 2:1\n", "line 1: 'cat' is not a list of label ids"),
        ("1 2 2\n0 2:1\n", "line 2: .* feature ids must be below 2"),
        ("1 2 2\n2 1:1\n", "line 2: .* label ids must be below 2"),
        ("3 2 2\n0 1:1\n", "ends after 1 rows"),
        ("1 2 2\n0 1:1\n0 1:1\n", "more rows than the 1"),
        ("1 1000000000 2\n0 1:1\n", "claims 1,000,000,000 features"),
        ("0 99999999999999999999999:1\n", "out of range"),
        ("0 200000000:1\n", "spans 200,000,001 features"),
        ("50000000 1:1\n", "spans 50,000,001 labels"),
        ("", "no rows"),
    ],
)
def test_bad_file_names_the_cause(read, content, message):
    with pytest.raises(lx.DataError, match=rf"data\.txt.*{message}"):
        read(content)


def test_large_file_matches_scikit_learn_on_any_threads(tmp_path):
    rng = np.random.default_rng(0)
    lines = [
        f"{row % 7},9 " + " ".join(f"{3 * at + row % 3}:{v:.7g}" for at, v in enumerate(values))
        for row, values in enumerate(rng.normal(size=(3000, 40)))
    ]
    path = tmp_path / "large.svm"
    path.write_text("\n".join(lines))
    X, y = load_svmlight_file(path, multilabel=True, zero_based=True, dtype=np.float32)
    for n_jobs in (1, 3):
        data = lx.read(path, n_jobs=n_jobs)
        assert np.array_equal(data.X.toarray(), X.toarray())
        assert data.Y.indices.tolist() == [label for row in y for label in row]
    path.write_text("\n".join([*lines, "1 oops"]))
    with pytest.raises(lx.DataError, match="line 3001"):
        lx.read(path)


pairs = st.tuples(st.integers(0, 8), st.floats(-1e6, 1e6, width=32))


@seeded
@given(st.lists(st.tuples(st.lists(st.integers(0, 4)), st.lists(pairs)), min_size=1))
def test_any_rows_come_back(read, rows):
    X, Y, lines = np.zeros((len(rows), 9)), np.zeros((len(rows), 5)), [f"{len(rows)} 9 5"]
    for at, (labels, features) in enumerate(rows):
        Y[at, labels] = 1
        for feature, value in features:
            X[at, feature] += value
        lines.append(" ".join([",".join(map(str, labels)), *(f"{f}:{v!r}" for f, v in features)]))
    data = read("\n".join(lines) + "\n")
    np.testing.assert_allclose(data.X.toarray(), X, rtol=1e-6, atol=1e-8)
    assert np.array_equal(data.Y.toarray(), Y)


@seeded
@given(st.text("0123456789:,. \n#e-qidé", max_size=60))
def test_any_text_parses_to_sound_rows(text):
    X, Y, bad = _core.parse.rows(text.encode(), 50, 20, True, True, 1)
    for (_, indices, indptr, shape), bound in ((X, 50), (Y, 20)):
        assert shape[0] == X[3][0] == len(indptr) - 1
        assert indices.max(initial=-1) < shape[1] <= bound
        assert all(indptr[row] == indptr[row + 1] for row, _, _ in bad)


@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
def test_line_that_inflates_to_gigabytes_is_refused_in_little_memory(tmp_path):
    path = tmp_path / "bomb.txt.gz"
    path.write_bytes(gzip.compress(b"1" * 2**22) * 1000)
    script = (
        "import sys, landmarkxc as lx\n"
        "try: lx.read(sys.argv[1])\n"
        "except lx.DataError as error: print(error)\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    output = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    message, peak_kib = output.splitlines()
    assert "line 1: longer than 64 MiB" in message
    assert int(peak_kib) < 400_000


def test_dense_and_sparse_arff_agree(read):
    dense = read(ARFF + "1,0,2.5,'light blue','a, b'\n\n0, 1, 0, red, x\n", "a.arff")
    sparse = read(ARFF + "{0 1,1 0,2 2.5,3 'light blue'}\n{}", "a.arff")
    for data in (dense, sparse):
        assert data.labels == ["first label", "second"]
        assert data.X.toarray().tolist() == [[2.5, 0, 1], [0, 1, 0]]
        assert data.Y.toarray().tolist() == [[1, 0], [0, 1]]


def test_arff_of_strings_is_text(read):
    data = read("@relation 'r: -C -1'\n@attribute t string\n@attribute a {0,1}\n@data\n'it\\'s',1")
    assert (data.texts, data.labels) == (["it's"], ["a"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "1,0,2", "line 9: 3 values for 5"),
        (ARFF + "1,0,?,red,x", "line 9: 'size' is '\\?'"),
        (ARFF + "1,0,1,green,x", "line 9: 'colour' is 'green'"),
        (ARFF + "{5 1}", "line 9: an index is outside"),
        (ARFF.replace("-C 2", "") + "{}", "--label-xml"),
        (ARFF.replace("@DATA", ""), "no @data"),
    ],
)
def test_bad_arff_names_the_cause(read, content, message):
    with pytest.raises(lx.DataError, match=message):
        read(content, "a.arff")


@pytest.mark.parametrize(
    ("name", "shape", "first_label"),
    [
        ("meka/Music.arff", (592, 71, 6), "amazed-suprised"),
        ("mulan/emotions-train.arff", (391, 72, 6), "amazed-suprised"),
        ("mulan/flags-test.arff", (65, 43, 7), "red"),
        ("mulan/medical-test.arff", (645, 1449, 45), "Class-0-593_70"),
        ("libsvm/yeast.txt", (300, 104, 14), "0"),
    ],
)
def test_files_of_other_tools(formats_dir, name, shape, first_label):
    data = lx.read(formats_dir / name)
    assert (*data.X.shape, data.Y.shape[1]) == shape
    assert data.labels[0] == first_label
