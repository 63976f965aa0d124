"""The rows of Mulan and MEKA ARFF files, dense and sparse."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from landmarkxc._util.sparse import Csr
from landmarkxc.errors import DataError
from landmarkxc.io.arff_header import Attribute, label_positions, read_header, words
from landmarkxc.io.options import Reading, Request
from landmarkxc.io.rows import FeatureRows, Rows, TextRows
from landmarkxc.io.source import NOT_UTF8, Source
from landmarkxc.labels.values import clean, truth

_LARGEST = float(np.finfo(np.float32).max)
_ON, _OFF = {"1", "true", "yes", "y", "t"}, {"0", "false", "no", "n", "f"}


def _on_value(attribute: Attribute, is_label: bool) -> str | None:
    """Return the value that means "on", if the attribute is a switch such as {0,1}."""
    on = [value for value in attribute.values if value.lower() in _ON]
    off = {*_OFF, "-1"} if is_label else _OFF
    rest_off = sum(value.lower() in off for value in attribute.values) == len(attribute.values) - 1
    return on[0] if on and rest_off else None


class _Encoder:
    """Turns the chosen attributes into columns: one for a number or switch, else one a value."""

    def __init__(
        self, attributes: list[Attribute], chosen: Iterable[int], are_labels: bool
    ) -> None:
        self.attributes, self.width, self._are_labels = attributes, 0, are_labels
        self.columns: list[tuple[str, str | None]] = []
        self.numeric: dict[int, int] = {}
        self.nominal: dict[int, dict[str, int | None]] = {}
        self.defaults: dict[int, str] = {}  # a sparse row omits each attribute's first value
        for at in chosen:
            attribute = attributes[at]
            if attribute.kind == "numeric":
                self.numeric[at] = self.width
                self.columns.append((attribute.name, None))
                self.width += 1
            elif attribute.kind == "nominal":
                self._add_nominal(at, attribute)

    def _add_nominal(self, at: int, attribute: Attribute) -> None:
        on = _on_value(attribute, self._are_labels)
        with_column = attribute.values if on is None else [on]
        codes: dict[str, int | None] = dict.fromkeys(["?", *attribute.values])
        codes.update((value, column) for column, value in enumerate(with_column, self.width))
        self.nominal[at] = codes
        self.columns += [(attribute.name, value if on is None else None) for value in with_column]
        self.width += len(with_column)
        if codes[attribute.values[0]] is not None:
            self.defaults[at] = attribute.values[0]

    def encode(self, cells: dict[int, str]) -> dict[int, float]:
        """Return a row's non-zeros."""
        row, numeric, nominal = {}, self.numeric, self.nominal
        try:
            for at, cell in (self.defaults | cells if self.defaults else cells).items():
                if at in numeric:
                    if value := float(cell):
                        if not -_LARGEST <= value <= _LARGEST:
                            raise ValueError
                        row[numeric[at]] = value
                elif at in nominal and (column := nominal[at][cell]) is not None:
                    row[column] = 1.0
        except (ValueError, KeyError):
            wanted = "a finite number" if at in numeric else "one of its declared values"
            name = self.attributes[at].name
            raise DataError(f"{name!r} is {cell[:40]!r}, which is not {wanted}") from None
        return row

    def matrix(self, rows: list[dict[int, float]]) -> Csr:
        """Stack encoded rows."""
        indices, data = array("i"), array("f")
        for row in rows:
            columns = sorted(row)
            indices.extend(columns)
            data.extend(map(row.__getitem__, columns))
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        return Csr(np.asarray(data), np.asarray(indices), offsets, (len(rows), self.width))


def _cells(line: str, n_attributes: int) -> dict[int, str]:
    if not line.startswith("{"):
        values = words(line)
        if len(values) != n_attributes:
            raise DataError(f"{len(values):,} values for {n_attributes:,} attributes")
        return dict(enumerate(values))
    values = words(line[1:-1])
    try:
        cells = dict(zip(map(int, values[::2]), values[1::2], strict=True))
    except ValueError:
        raise DataError("a sparse row must be {index value, index value, ...}") from None
    if not line.endswith("}"):
        raise DataError("a sparse row must end with }")
    if cells and not 0 <= min(cells) <= max(cells) < n_attributes:
        raise DataError(f"an index is outside the {n_attributes:,} attributes")
    return cells


def _label_names(source: Source, attributes: list[Attribute], positions: list[int]) -> list[str]:
    if not positions:
        raise DataError(
            f"{source.name} does not say which attributes are labels: give Mulan's XML file with "
            "--label-xml, or put MEKA's -C in the relation's name"
        )
    for attribute in (attributes[at] for at in positions):
        if attribute.kind != "numeric" and _on_value(attribute, True) is None:
            raise DataError(f"{source.name}: the label {attribute.name!r} is not of type {{0,1}}")
    return [clean(attributes[at].name) for at in positions]


def read_rows(source: Source, request: Request) -> Iterator[Rows]:
    """Yield feature rows, or documents if strings are all that there is besides labels."""
    blocks, with_labels = source.line_blocks(), request.with_labels
    rest: Iterator[tuple[int, str]] = iter(())  # of the block in which the header ends

    def header_lines() -> Iterator[tuple[int, str]]:
        nonlocal rest
        for rest in blocks:
            yield from rest

    relation, attributes = read_header(source, header_lines())
    positions = label_positions(source, request, relation, attributes)
    names = _label_names(source, attributes, positions) if with_labels else []
    others = sorted(set(range(len(attributes))) - set(positions))
    features = _Encoder(attributes, others, are_labels=False)
    labels = _Encoder(attributes, positions if with_labels else (), are_labels=True)
    strings = [] if features.width else [at for at in others if attributes[at].kind == "string"]
    reading = Reading(
        format="arff",
        label_column=tuple(attributes[at].name for at in positions),
        attributes=tuple(features.columns),
    )

    for lines in chain([rest], blocks):
        X: list[dict[int, float]] = []
        texts, Y, errors = [], [], {}
        for number, line in lines:
            if not (line := line.strip()) or line.startswith("%"):
                continue
            try:
                if source.is_garbled(line):
                    raise DataError(NOT_UTF8)
                cells = _cells(line, len(attributes))
                x, y = features.encode(cells), labels.encode(cells)
            except DataError as error:
                errors[len(X)] = source.where(number, error)
                cells, x, y = {}, {}, {}
            texts.append("\n".join(cells[at] for at in strings if cells.get(at, "?") != "?"))
            X.append(x)
            Y.append({at: 1.0 for at, value in y.items() if value > 1 or truth(value)})
        if strings:
            listed = {"labels": [[names[at] for at in y] for y in Y]} if with_labels else {}
            yield TextRows(texts, labels={**listed}, errors=errors, reading=reading)
        else:
            yield FeatureRows(
                features.matrix(X), labels.matrix(Y), True, names, errors=errors, reading=reading
            )
