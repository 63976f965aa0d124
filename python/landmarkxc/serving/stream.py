"""Tag a file or a pipe in bounded memory: one output row for each input row, in order."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, astuple, dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from landmarkxc._util.atomic import PathLike, atomic_write
from landmarkxc._util.resources import thread_count
from landmarkxc._util.sparse import Array, Csr
from landmarkxc.errors import DataError, SettingError
from landmarkxc.features.intake import check_kind
from landmarkxc.io.formats import as_paths, input_files, name_of, stream_rows
from landmarkxc.io.options import Reading, ReadOptions, Request, as_names
from landmarkxc.io.rows import Rows, TextRows, fitted, numbered_ids
from landmarkxc.io.writers import Carried, Fields, Tagged, kept_name, open_writer, output_format_of
from landmarkxc.labels.table import LabelTable
from landmarkxc.model import Model
from landmarkxc.model.ranking import Cut
from landmarkxc.model.steering import Choice

_TASK_ROWS = 1024
_TASK_TAGS = 2**21  # the most that one task may return, however low the threshold
_MOST_TASKS = 8  # reading cannot feed more; further threads work inside each task
_SCORE_DECIMALS = 6
_log = logging.getLogger("landmarkxc.serving")


@dataclass(frozen=True)
class TagOptions:
    """Which tags to write. Without `k`, there are five, or as many as reach a threshold."""

    k: int | None = None
    threshold: float | str | None = None
    """A score, or "best" for the one with the best F1 on held-out rows."""
    precision: float | None = None
    tail_power: float = 0.0
    on_error: str = "stop"
    """With "skip", a bad row gets an error row."""
    output_format: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    keep: str | Sequence[str] = ()
    """Input columns to copy into the output."""
    only: Choice = None
    exclude: Choice = None
    language: str | None = None
    """That of the names, where the model's vocabulary has several."""

    def __post_init__(self) -> None:
        if not isinstance(self.reading, ReadOptions):
            raise SettingError(
                f"reading must be a ReadOptions, not a {type(self.reading).__name__}"
            )
        if self.on_error not in ("stop", "skip"):
            raise SettingError(f"on_error must be 'stop' or 'skip', not {self.on_error!r}")
        if self.threshold is not None and self.precision is not None:
            raise SettingError("give a threshold or a precision, not both")

    def check(self, model: Model) -> None:
        """Raise SettingError if the model cannot tag with these options."""
        _Tagger(model, self, 1)

    def cut(self, model: Model) -> Cut:
        """Return what these options mean for `model`."""
        threshold = model.cutoff(self.threshold, self.precision)
        k = 5 if self.k is None and threshold is None else self.k
        k = min(k, model.n_labels) if isinstance(k, int) else k
        return model.cut(
            k, threshold=threshold, tail_power=self.tail_power, only=self.only, exclude=self.exclude
        )


@dataclass(frozen=True)
class Summary:
    """Counts for monitoring. Rows with errors count as neither tagged nor untagged."""

    rows: int = 0
    errors: int = 0
    untagged: int = 0
    words: int = 0
    unknown_words: int = 0

    def __add__(self, other: Summary) -> Summary:
        return Summary(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def report(self, model: Model) -> dict[str, Any]:
        """Return what `tag --summary` writes."""
        good = self.rows - self.errors
        return {
            "checksum": model.checksum,
            **asdict(self),
            "untagged_share": self.untagged / good if good else None,
            "unknown_word_rate": self.unknown_words / self.words if self.words else None,
        }


class _Task(NamedTuple):
    ids: Iterable[Any]
    inputs: list[str] | Csr
    errors: dict[int, str]
    carried: Carried = Carried({}, {})


class _Spellings(NamedTuple):
    """What the output calls each column, in arrays that a whole ranking can index."""

    labels: Array | None
    names: Array | None
    hold_bars: bool


# Kept for as long as a model lives: with many labels they cost more than tagging a few texts.
_SPELLINGS: WeakKeyDictionary[LabelTable, dict[str | None, _Spellings]] = WeakKeyDictionary()


def _spellings(table: LabelTable, language: str | None) -> _Spellings:
    language, known = table.language_for(language), _SPELLINGS.setdefault(table, {})
    if language not in known:
        names = table.names_in(language)
        known[language] = _Spellings(
            None if table.ids is None else np.array(table.ids, object),
            np.array(names, object) if any(names) else None,
            "|" in "".join((table.ids or ()) + names),
        )
    return known[language]


def inputs_of(model: Model, rows: Rows) -> list[str] | Csr:
    """Return a batch's texts, or its features in the model's columns."""
    check_kind(model.intake, rows.name, is_text=isinstance(rows, TextRows))
    if isinstance(rows, TextRows):
        return rows.texts
    like = Reading.of(model.reading) if rows.reading.attributes else Reading()
    return fitted(rows.X, rows.reading, rows.has_header, rows.name, model.n_features, like)


class _Tagger:
    """Turns input rows into output rows. `tag` may run on several threads at once."""

    def __init__(self, model: Model, options: TagOptions, n_threads: int) -> None:
        self.model, self.options, self.n_threads = model, options, n_threads
        self.cut = options.cut(model)
        self.labels, self.names, self._hold_bars = _spellings(model.table, options.language)
        # One empty row checks the settings, and builds the model's tables before threads race to.
        self.tag(_Task([0], model.intake.nothing(), {}))

    def fields(self) -> Fields:
        columns = ["id", "labels", "scores"]
        columns += ["names"] * (self.names is not None)
        columns += ["error"] * (self.options.on_error == "skip")
        kept = dict.fromkeys(map(kept_name, as_names(self.options.keep)))
        return Fields(columns, self._hold_bars, list(kept))

    def tasks(self, rows: Rows, first: int) -> Iterator[_Task]:
        if rows.errors and self.options.on_error == "stop":
            raise DataError(rows.errors[min(rows.errors)])
        inputs, ids = inputs_of(self.model, rows), numbered_ids(rows, first)
        types = {"id" if name is None else kept_name(name): t for name, t in rows.types.items()}
        step = max(1, min(_TASK_ROWS, _TASK_TAGS // (self.cut.k or self.model.n_labels)))
        for start in range(0, len(rows), step):
            stop = start + step
            band = inputs.band(start, stop) if isinstance(inputs, Csr) else inputs[start:stop]
            bad = rows.errors.keys() & range(start, stop) if rows.errors else ()
            errors = {at - start: rows.errors[at] for at in bad}
            kept = {kept_name(name): values[start:stop] for name, values in rows.kept.items()}
            yield _Task(ids[start:stop], band, errors, Carried(kept, types))

    def tag(self, task: _Task) -> tuple[list[Tagged], Summary]:
        batch = self.model.rows(task.inputs, self.n_threads)
        indices, scores = self.model.ranker.rank(batch, self.cut, self.n_threads)
        indices[list(task.errors)] = -1
        counts = np.count_nonzero(indices >= 0, axis=1)
        tables = [
            indices.astype(str) if self.labels is None else self.labels[indices],
            scores.astype(np.float64).round(_SCORE_DECIMALS),
            *([] if self.names is None else [self.names[indices]]),
        ]
        columns = [table.tolist() for table in tables]
        short = np.flatnonzero(counts < indices.shape[1])
        for at, n_tags in zip(short.tolist(), counts[short].tolist(), strict=True):
            for column in columns:
                del column[at][n_tags:]
        rows = list(map(Tagged, task.ids, *columns))
        for at, message in task.errors.items():
            rows[at].error = message
        untagged = int(np.count_nonzero(counts == 0)) - len(task.errors)
        return rows, Summary(
            len(rows), len(task.errors), untagged, batch.words, batch.unknown_words
        )


def tag_columns(
    model: Model, data: Any, k: int | None = None, *, n_jobs: int | None = None, **ranking: Any
) -> dict[str, list[Any]]:
    """Tag texts, a frame or a matrix, and return the columns `labels`, `scores` and `names`.

    Each holds a list for every row, so the result goes straight into `DataFrame.assign`,
    `polars.DataFrame` or `pyarrow.table`. `ranking` takes the keywords of `Model.tag`, and the
    `language` of the names.
    """
    tagger = _Tagger(model, TagOptions(k, **ranking), thread_count(n_jobs))
    rows, _ = tagger.tag(_Task(count(), data, {}))
    return {name: [getattr(row, name) for row in rows] for name in tagger.fields().columns[1:]}


def tag_file(
    model: Model,
    source: PathLike | Iterable[PathLike],
    output: PathLike,
    options: TagOptions | None = None,
    *,
    n_jobs: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Summary:
    """Tag `source` into `output`, which appears only when complete. Either may be "-".

    `source` is a file or a folder, or several, whose rows follow one another in the output.
    `progress` is called with the number of rows in each batch written.
    """
    options = options or TagOptions()
    output_format = output_format_of(output, options.output_format)
    n_threads = thread_count(n_jobs)
    n_tasks = min(n_threads, _MOST_TASKS)
    tagger = _Tagger(model, options, n_threads // n_tasks)
    sources = as_paths(source)
    pending: deque[tuple[Future[tuple[list[Tagged], Summary]], Carried]] = deque()
    summary, n_read = Summary(), 0
    _log.info("tagging %s", name_of(sources))

    def write_pending(leave: int = 0) -> None:
        nonlocal summary
        while len(pending) > leave:
            future, carried = pending.popleft()
            rows, counts = future.result()
            write(rows, carried)
            summary += counts
            if progress:
                progress(len(rows))
        if not leave:  # whoever feeds the pipe may be waiting for these
            file.flush()

    # This thread reads and writes, so Ctrl-C always reaches it. The others run in the core.
    reading = replace(options.reading, n_jobs=1)
    request = Request(reading, like=Reading.of(model.reading), keep=as_names(options.keep))
    pool = ThreadPoolExecutor(n_tasks)
    try:
        with (
            atomic_write(output, list(input_files(sources))) as file,
            open_writer(file, output, output_format, tagger.fields()) as write,
            closing(stream_rows(sources, request, write_pending)) as batches,
        ):
            for batch in batches:
                for task in tagger.tasks(batch, n_read):
                    pending.append((pool.submit(tagger.tag, task), task.carried))
                    write_pending(leave=2 * n_tasks)
                n_read += len(batch)
            write_pending()
    finally:
        pool.shutdown(cancel_futures=True)
    _log.info(
        "tagged %d rows: %d bad, %d with no tag", summary.rows, summary.errors, summary.untagged
    )
    return summary
