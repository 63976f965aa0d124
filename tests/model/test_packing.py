"""The compact form of a matrix of 8-bit codes."""

import numpy as np
import pytest
from scipy import sparse

import landmarkxc as lx
from landmarkxc import _core
from landmarkxc._util.sparse import Csr
from landmarkxc.model.arrays import Reader, Writer


def codes_of(shape, count):
    rng = np.random.default_rng(0)
    cells = np.unique(rng.integers(0, shape[0] * shape[1], count))
    rows, ids = np.divmod(cells, shape[1])
    values = np.rint(3 * rng.standard_t(1, len(ids))).clip(-127, 127).astype(np.int8)
    return Csr(values, ids.astype(np.int32), np.searchsorted(rows, np.arange(shape[0] + 1)), shape)


def stored(matrix):
    out = Writer()
    out.matrix("m", matrix)
    reader = Reader(dict(out.arrays))
    back = reader.matrix("m", *matrix.shape, matrix.data.dtype.str[1:])
    assert not reader.arrays
    for ours, theirs in zip(back, matrix, strict=True):
        assert np.array_equal(ours, theirs)
    assert back.data.dtype == matrix.data.dtype
    return out.arrays


@pytest.mark.parametrize(
    ("shape", "count"),
    [((1, 5000), 10**5), ((5000, 1), 4000), ((900, 300_000), 2000), ((9000, 700), 600_000)],
    ids=["one full row", "one column", "wide gaps", "several chunks"],
)
def test_codes_come_back_as_they_were(shape, count):
    assert "m.packed" in stored(codes_of(shape, count))


def test_floats_are_packed_only_where_they_take_few_values():
    matrix = codes_of((300, 300), 5000)
    few = matrix._replace(data=matrix.data.clip(-50, 50) / np.float32(7))
    many = matrix._replace(data=np.arange(len(matrix.data), dtype=np.float32))
    assert "m.packed" in stored(few)
    assert "m.packed" not in stored(many)


def test_what_the_compact_form_cannot_hold_is_stored_plainly():
    matrix = codes_of((300, 300), 5000)
    lowest = matrix._replace(data=np.append(matrix.data[1:], np.int8(-128)))
    unsorted = matrix._replace(indices=matrix.indices[::-1])
    uniform = Csr.of_dense(np.ones((300, 300), np.int8))
    for odd in (lowest, unsorted, uniform):
        assert "m.packed" not in stored(odd)


def test_columns_that_share_rows_are_brought_together():
    rng = np.random.default_rng(0)
    blocks = sparse.block_diag([rng.random((60, 16)) < 0.3 for _ in range(64)], "csr", "f")
    matrix = Csr.of(blocks[:, rng.permutation(1024)].sorted_indices())
    order = _core.close_order(matrix, 1)
    assert np.array_equal(order, _core.close_order(matrix, 2))
    as_given, ordered = (len(_core.pack(matrix, each, 2)[0]) for each in (np.arange(1024), order))
    assert ordered < 0.7 * as_given


def test_damaged_bytes_give_an_error_or_a_sound_matrix():
    matrix = codes_of((300, 300), 5000)
    arrays, refused = stored(matrix), 0
    for at in range(0, len(arrays["m.packed"]), 50):
        damaged = arrays["m.packed"].copy()
        damaged[at] ^= 0x55
        try:
            back = Reader(arrays | {"m.packed": damaged}).matrix("m", *matrix.shape, "i1")
        except lx.ModelFileError:
            refused += 1
        else:
            assert back.to_scipy().has_canonical_format
    assert refused > 50
