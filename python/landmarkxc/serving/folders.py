"""Tag many files on any executor as one job that can be resumed."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from dataclasses import asdict, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from landmarkxc._util.atomic import PathLike, atomic_write, refuse_overwrite, remove_drafts
from landmarkxc.errors import DataError, SettingError
from landmarkxc.io.formats import as_paths, folder_contents, input_files
from landmarkxc.io.source import split_name
from landmarkxc.io.writers import output_format_of
from landmarkxc.model import Model, load
from landmarkxc.serving.stream import Summary, TagOptions, tag_file

_STATE = ".landmarkxc"  # in the output folder: job.json, and a receipt for each finished output
_log = logging.getLogger("landmarkxc.serving")


class _Job(NamedTuple):
    """What every task shares. Only paths travel, so a dead worker takes nothing with it."""

    model: Path
    checksum: str
    options: TagOptions
    n_jobs: int | None
    folder: Path

    @property
    def record(self) -> Path:
        return self.folder / _STATE / "job.json"

    def identity(self) -> str:
        options = replace(self.options, reading=replace(self.options.reading, n_jobs=None))
        described = {"checksum": self.checksum, **asdict(options)}
        return json.dumps(described, sort_keys=True, default=str)

    def output(self, source: Path) -> Path:
        return self.folder / f"{split_name(Path(source).name)[0]}.{self.options.output_format}"

    def receipt(self, source: Path) -> Path:
        return self.folder / _STATE / f"{self.output(source).name}.done"


def _stamp(path: Path) -> list[int]:
    states = [os.stat(file) for file in input_files([path])]
    return [sum(s.st_size for s in states), sum(s.st_mtime_ns for s in states)]


def _units(sources: Iterable[PathLike], asked: str | None) -> Iterator[Path]:
    """Yield what gets an output of its own: a file, a folder's part, or a folder of documents."""
    for path in (Path(os.path.abspath(source)) for source in sources):
        files, are_documents = folder_contents(path, asked) if path.is_dir() else ([path], False)
        yield from [path] if are_documents else files


@lru_cache(maxsize=1)
def _loaded(path: Path, checksum: str) -> Model:
    model = load(path)
    if model.checksum != checksum:
        raise SettingError(f"{path} is no longer the model that this job began with")
    return model


def _tag_one(job: _Job, source: Path) -> Summary:
    for path in (job.model, source, job.record):
        if not path.exists():
            raise SettingError(f"a worker cannot see {path}; all must share the same paths")
    if job.record.read_text() != job.identity():
        raise SettingError(f"{job.folder} now belongs to another job")
    model, output, before = _loaded(job.model, job.checksum), job.output(source), _stamp(source)
    summary = tag_file(model, source, output, job.options, n_jobs=job.n_jobs)
    receipt = {"source": str(source), "stamp": before, "size": output.stat().st_size}
    with atomic_write(job.receipt(source)) as file:
        file.write(json.dumps(receipt | {"summary": asdict(summary)}).encode())
    return summary


def _finished(job: _Job, source: Path) -> Summary | None:
    """Return an earlier run's counts, if neither the input nor the output has changed since."""
    output = job.output(source)
    if not (output.exists() and job.receipt(source).exists()):
        return None
    receipt = json.loads(job.receipt(source).read_text())
    if receipt["source"] != str(source):
        raise SettingError(f"{output} holds the tags of {receipt['source']}, not of {source}")
    unchanged = receipt["stamp"] == _stamp(source) and receipt["size"] == output.stat().st_size
    return Summary(**receipt["summary"]) if unchanged else None


def _check_names(job: _Job, sources: list[Path]) -> None:
    owners: dict[str, Path] = {}
    for source in sources:
        if not (source.is_file() or source.is_dir()):
            raise DataError(f"{source} is not a file")
        output = job.output(source)
        if (other := owners.setdefault(output.name.casefold(), source)) != source:
            raise SettingError(f"{other} and {source} would both be written to {output}")
    inputs = {os.path.realpath(path): path for path in (job.model, *sources)}
    for output in map(job.output, sources):
        if (same := inputs.get(os.path.realpath(output))) is not None:
            refuse_overwrite(output, [same])


def _claim_folder(job: _Job) -> None:
    """Tie the folder to one model and one set of options."""
    pattern = f"*.{job.options.output_format}"
    if not job.record.exists() and (stranger := next(job.folder.glob(pattern), None)):
        raise SettingError(f"{stranger} was not written by this job; choose an empty folder")
    job.record.parent.mkdir(parents=True, exist_ok=True)
    try:
        with job.record.open("x") as file:
            file.write(job.identity())
    except FileExistsError:
        if job.record.read_text() != job.identity():
            raise SettingError(
                f"{job.folder} holds tags from another model or other options; "
                "choose another folder, or remove this one"
            ) from None


def tag_files(
    model: PathLike,
    sources: Iterable[PathLike],
    folder: PathLike,
    options: TagOptions | None = None,
    *,
    executor: Executor | None = None,
    n_jobs: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> Summary:
    """Tag each source into a file of its own in `folder`, skipping those already done.

    `model` is the path of a model file. `n_jobs` is each task's threads, one by default on an
    executor. A file that fails does not stop the others; its error is raised at the end.
    """
    options = options or TagOptions()
    xml = options.reading.label_xml
    options = replace(
        options,
        output_format=output_format_of("", options.output_format),
        reading=replace(options.reading, label_xml=xml and os.path.abspath(xml)),
    )
    loaded = load(model)
    # A file of labels is read once, so that all workers, and a resumed job, allow the same ones.
    cut = options.cut(loaded)
    options = replace(options, only=cut.only, exclude=cut.exclude)
    options.check(loaded)
    if executor is not None and n_jobs is None:
        n_jobs = 1
    job = _Job(Path(model).resolve(), loaded.checksum, options, n_jobs, Path(folder).resolve())
    paths = list(dict.fromkeys(_units(as_paths(sources), options.reading.format)))
    _check_names(job, paths)
    _claim_folder(job)

    earlier = {path: _finished(job, path) for path in paths}
    total = sum(filter(None, earlier.values()), Summary())
    # Largest first, so that no long file starts last.
    missing = sorted((path for path in paths if earlier[path] is None), key=_stamp, reverse=True)
    _log.info("%d of %d files are left to tag", len(missing), len(paths))
    futures = [executor.submit(_tag_one, job, path) for path in missing] if executor else []
    outcomes: Iterable[Callable[[], Summary]] = (
        (future.result for future in as_completed(futures))
        if executor
        else (partial(_tag_one, job, path) for path in missing)
    )
    failures = []
    try:
        for outcome in outcomes:
            try:
                summary = outcome()
            except DataError as error:
                failures.append(str(error))
                continue
            total += summary
            if progress:
                progress(summary.rows)
    finally:
        for future in futures:
            future.cancel()
    remove_drafts(job.output(path) for path in missing)
    if failures:
        raise DataError(f"{len(failures)} of {len(paths)} files failed; {min(failures)}")
    return total
