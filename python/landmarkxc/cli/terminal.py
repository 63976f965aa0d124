"""What commands print: lines, tables, JSON and progress bars."""

from __future__ import annotations

import json
import logging
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from landmarkxc.labels.table import LabelTable

_BIDI_CONTROLS = frozenset({"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"})


def _steers_terminal(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or unicodedata.bidirectional(character) in _BIDI_CONTROLS
    )


def printable(value: object) -> str:
    """Return one line in which control characters are spelt out, as users' text may hold any."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if _steers_terminal(c) else c for c in text)


def say(line: object = "") -> None:
    """Print one line of a result."""
    print(printable(line))


def note(line: object) -> None:
    """Print one line on standard error."""
    print(printable(line), file=sys.stderr)


def _is_figure(cell: str) -> bool:
    return cell.lstrip("+-")[:1].isdigit() or cell in ("", "-")


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Past the first, a column of figures is set to the right."""
    columns = []
    for place, values in enumerate(zip(header, *rows, strict=True)):
        cells = [printable(value) for value in values]
        width = max(map(len, cells))
        align = str.rjust if place and all(map(_is_figure, cells[1:])) else str.ljust
        columns.append([align(cell, width) for cell in cells])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def print_json(value: object, *, indent: int | None = 2) -> None:
    """Print JSON in ASCII, which is safe on any terminal."""
    print(json.dumps(value, indent=indent))


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record))


@contextmanager
def logging_to_terminal() -> Iterator[None]:
    """Show the package's log on standard error."""
    log, handler = logging.getLogger("landmarkxc"), _Notes()
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
    level = log.level
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def can_draw() -> bool:
    """Tell whether standard error is a terminal, with no log lines to break a progress bar."""
    return sys.stderr.isatty() and not logging.getLogger("landmarkxc").isEnabledFor(logging.INFO)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None] | None]:
    """Yield a `progress(stage, share)` that draws a bar, or None when not on a terminal."""
    if not can_draw():
        yield None
        return
    from tqdm import tqdm

    layout = "{desc:<12}{percentage:3.0f}% {bar} {elapsed}"
    with tqdm(total=1.0, leave=False, bar_format=layout, miniters=0, dynamic_ncols=True) as bar:

        def progress(stage: str, share: float) -> None:
            if stage != bar.desc:
                bar.set_description_str(stage, refresh=False)
                bar.reset()
            bar.update(min(share, 1.0) - bar.n)

        yield progress


def readable_size(n_bytes: int) -> str:
    """Write a size in decimal units."""
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("KB", 10**3)):
        if n_bytes >= size:
            return f"{n_bytes / size:.2f} {unit}"
    return f"{n_bytes} B"


def say_labels(heading: str, labels: Sequence[str], limit: int | None = 20) -> None:
    """Print a count of labels and the first `limit` of them."""
    shown = labels[:limit]
    more = f" and {len(labels) - len(shown):,} more" if len(shown) < len(labels) else ""
    say(f"{heading} ({len(labels):,}): {', '.join(shown) or 'none'}{more}")


def titled(label: str, name: str) -> str:
    """Show a label with its display name, if it has one."""
    return f"{label} ({name})" if name and name != label else label


def caller(table: LabelTable, language: str | None = None) -> Callable[[str], str]:
    """Return what gives a label's name, or else the label, for lists that URIs would swamp."""
    names = table.names_in(language)
    return lambda label: (label in table.columns and names[table.columns[label]]) or label


def change_rows(before: dict[str, float], after: dict[str, float]) -> list[list[str]]:
    """Lay two sets of metrics out in percent, with the change."""
    return [
        [key, f"{100 * old:.2f}", f"{100 * after[key]:.2f}", f"{100 * (after[key] - old):+.2f}"]
        for key, old in before.items()
    ]
