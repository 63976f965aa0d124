"""Multi-label LIBSVM, and the Extreme Classification Repository's files with a header."""

import re
from collections.abc import Iterator

from landmarkxc import _core
from landmarkxc._util.resources import thread_count
from landmarkxc._util.sparse import Csr
from landmarkxc.errors import DataError
from landmarkxc.io.options import MAX_FEATURES, MAX_LABELS, Reading, Request
from landmarkxc.io.rows import FeatureRows
from landmarkxc.io.source import Source

_HEADER = re.compile(
    rb"(?:[ \t]*+(?:#.*+)?\n)*+[ \t]*(\d{1,30})[ \t]+(\d{1,30})(?:[ \t]+(\d{1,30}))?[ \t]*\n"
)


def read_rows(source: Source, request: Request) -> Iterator[FeatureRows]:
    """Yield the rows. Ids are never shifted, so that separate files agree.

    A header of two numbers starts a bare matrix: the features, or the labels, of a pair of files.
    """
    header = _HEADER.match(source.head())
    n_rows, n_features, n_labels = (
        map(int, header.groups(b"0")) if header else (0, MAX_FEATURES, MAX_LABELS)
    )
    is_bare = header is not None and header[3] is None
    with_labels = request.with_labels or is_bare  # so that a bare matrix is refused any label
    if n_features > MAX_FEATURES or n_labels > MAX_LABELS:
        raise DataError(
            f"{source.name}: the header claims {n_features:,} features and {n_labels:,} labels; "
            f"the limits are {MAX_FEATURES:,} and {MAX_LABELS:,}"
        )
    to_skip = header.end() if header else 0
    threads, seen = thread_count(request.options.n_jobs), 0
    for first, whole in source.blocks():
        block = whole[to_skip:]
        first += whole.count(b"\n", 0, to_skip)
        to_skip -= len(whole) - len(block)
        x, y, bad = _core.parse.rows(
            block, n_features, n_labels, with_labels, bool(header), threads
        )
        X, Y = Csr(*x), Csr(*y)
        errors = {row: source.where(first + line, cause) for row, line, cause in bad}
        if header:
            kept = min(X.shape[0], n_rows - seen)
            if X.indptr[kept] < X.indptr[-1] or Y.indptr[kept] < Y.indptr[-1]:
                raise DataError(
                    f"{source.name} has more rows than the {n_rows:,} that its header gives "
                    "(under a header, a blank line is a row)"
                )
            X = X.band(0, kept)._replace(shape=(kept, n_features))
            Y = Y.band(0, kept)._replace(shape=(kept, n_labels))
            if surplus := [message for row, message in errors.items() if row >= kept]:
                raise DataError(surplus[0])
        seen += X.shape[0]
        yield FeatureRows(
            X, None if is_bare else Y, bool(header), errors=errors, reading=Reading(format="libsvm")
        )
    if seen < n_rows:
        raise DataError(f"{source.name} ends after {seen:,} rows, and its header gives {n_rows:,}")
