"""Split text that holds several labels: a printed collection, or labels and a separator."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain
from typing import Any

import msgspec

from landmarkxc.errors import DataError
from landmarkxc.labels.values import URI, Chosen, labels_in, truth

_MARKS = ",;|\t\n，；、"
_URI_LIST = re.compile(rf"(?:{URI.pattern}[\s,;|]*+)++")
_BARE_URI_LIST = re.compile(r"(?:https?://\S*[^\s,;|]\s+)+https?://\S+")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_SCALAR = rf"{_QUOTED}|[-+]?\d[\d.]*+(?:e[-+]?\d++)?|[Tt]rue|[Ff]alse|None|null|nan"
_ITEM = re.compile(rf"np\.\w++\(({_SCALAR})\)|({_SCALAR})")
_ITEMS = re.compile(rf"\s*+(?:(?:{_ITEM.pattern})(?:[\s,]++|\Z))*+")
_QUOTED_ITEMS = re.compile(rf"{_QUOTED}(?:[\s,;]++{_QUOTED})++,?")
_BARE_ITEM = re.compile(rf"\s*+(?:({_QUOTED})\s*+(?=,|\Z)|([^,]++))")
# As NumPy, Python, R and Spark wrap what they print.
_CALL = re.compile(
    r"(?:array|frozenset|set|list|c|List|WrappedArray|ArraySeq)\((.*?)(?:,\s*+dtype=[^,()]++)?\)",
    re.DOTALL,
)
_ENCLOSED = re.compile(r"(?:<[^<>]++>[\s,;|]*+)++|(?:\[[^\[\],]++\][\s,;|]*+){2,}+")
_MISSING = {"nan", "NaN", "None", "null", "NULL", "NA", "\\N"}  # where a list should have been
_PAIR = re.compile(r"(.+?)\s*[:=]\s*([^\s:=]+)\s*")
_NAME_LIKE = re.compile(r"[^\W\d_]+\b(?![-.])")
_FEWEST_COMBINATIONS = 5  # of labels that also stand alone, before a space is taken to part them


def _literal(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            raise DataError(
                f"the labels {text!r:.60} are neither JSON nor Python; "
                "--label-separator '' keeps each cell whole"
            ) from None


def _unquoted(item: str) -> str:
    if item[0] not in "'\"":
        return "" if item in ("None", "null", "nan") else item
    return str(_literal(item)) if "\\" in item else item[1:-1]


def _inside(cell: str) -> str | None:
    """Return what stands between a cell's outer brackets."""
    if call := _CALL.fullmatch(cell):
        cell = call[1] if call[1][:1] in ("[", "{") else f"({call[1]})"
    return cell[1:-1] if cell[:1] + cell[-1:] in ("[]", "()", "{}") else None


def _printed(cell: str) -> list[Any] | None:
    """Split a cell that can only be a list: of URIs, or as a program prints one."""
    if cell[0] == "<":
        return URI.findall(cell) if _URI_LIST.fullmatch(cell) else None
    if cell[0] == "h":
        return cell.split() if _BARE_URI_LIST.fullmatch(cell) else None
    if cell[0] in "'\"":
        return (
            [*map(_unquoted, re.findall(_QUOTED, cell))] if _QUOTED_ITEMS.fullmatch(cell) else None
        )
    if cell[-1] not in "])}" or (inside := _inside(cell)) is None:
        return None
    if _ITEMS.fullmatch(inside):
        return [_unquoted(wrapped or plain) for wrapped, plain in _ITEM.findall(inside)]
    if re.match(rf"\s*+(?:(?:{_SCALAR})\s*+:|[{{(\[]\s*+['\"])", inside):
        return labels_in(_literal(cell))
    return None


def _enclosed(cell: str) -> list[str] | None:
    """Split `<a><b>`, `{a,b}` or `[a, b]`. Alone, such a cell could be one label."""
    if re.fullmatch(_QUOTED, cell):
        return [_unquoted(cell)]
    if _ENCLOSED.fullmatch(cell):
        return re.findall(r"<([^<>]+)>" if cell[0] == "<" else r"\[([^\[\]]+)\]", cell)
    if (inside := _inside(cell)) is None:
        return None
    return [_unquoted(quoted) if quoted else bare for quoted, bare in _BARE_ITEM.findall(inside)]


def _ask(example: str, marks: Collection[str]) -> DataError:
    return DataError(
        f"labels such as {example[:60]!r} could be separated by "
        f"{' or '.join(map(repr, marks))}; choose with --label-separator ('' for none)"
    )


def _spaces_separate(counts: Mapping[str, int], known: Collection[str]) -> bool:
    """Tell tags joined by spaces from names of several words, or refuse if both are likely."""
    words = {cell: cell.split() for cell in counts}
    spaced = [cell for cell in counts if len(words[cell]) > 1 and cell not in known]
    if not spaced:
        return False

    def share(test: Any) -> float:
        return sum(map(bool, map(test, spaced))) / len(spaced)

    if share(lambda cell: all(word in known for word in words[cell])) > 0.5:
        return True
    if all(word.lstrip("-").isdecimal() for cell in counts for word in words[cell]):
        return True
    combined = share(lambda cell: all(word in counts for word in words[cell]))
    capitalised = share(lambda cell: (first := _NAME_LIKE.match(cell)) and first[0].istitle()) > 0.5
    if combined * len(spaced) >= _FEWEST_COMBINATIONS and combined >= (1 if capitalised else 0.5):
        return True
    # Tags recombine and also stand alone. Names recur whole, and often start with a capital.
    uses = Counter(chain.from_iterable(map(set, words.values())))
    recombined = share(lambda cell: all(uses[word] > 1 for word in words[cell]))
    alone = share(lambda cell: any(word in counts for word in words[cell]))
    doubtful = recombined > 0.5 or alone >= 0.5
    if not capitalised:
        once = share(lambda cell: counts[cell] == 1)
        hyphenated = share(lambda cell: "-" in cell or "_" in cell)
        doubtful = doubtful or once > 0.5 or max(alone, hyphenated) > 0.2
    if doubtful:
        raise _ask(spaced[0], [" ", ""])
    return False


def _check_commas(counts: Mapping[str, int], known: Collection[str]) -> None:
    """Refuse "Food, Drink" and "Smith, John", where nothing shows that the parts are labels."""
    parts = [cell.split(", ") for cell in counts if "," in cell]
    if any("," in part for cell in parts for part in cell):
        return  # prose puts a space after a comma
    uses = Counter(chain(counts, known, *parts))
    shared = sum(any(uses[part] > 1 for part in cell) for cell in parts)
    firsts, lasts = {cell[0] for cell in parts}, {cell[-1] for cell in parts}
    inverted = all(len(cell) == 2 for cell in parts) and not firsts & lasts
    stand_alone = any(part in counts or part in known for part in firsts | lasts)
    if 2 * shared < len(parts) or (inverted and not stand_alone):
        raise _ask(", ".join(parts[0]), [",", ""])


def _find_separator(
    counts: Mapping[str, int], usual: str | None, known: Collection[str]
) -> str | None:
    unknown = [cell for cell in counts if cell not in known]
    joined = "".join(unknown)
    found = [mark for mark in _MARKS if mark in joined]
    if usual is not None:
        # The model's separator holds unless another one cuts the cells into its labels.
        def fits(mark: str) -> bool:
            cut = [cell.split(mark) for cell in unknown if mark in cell]
            return 2 * sum(all(part.strip() in known for part in cell) for cell in cut) > len(cut)

        if usual in found or not (found := [mark for mark in found if fits(mark)]):
            return usual
    if len(found) > 1:
        raise _ask(next(cell for cell in unknown if found[0] in cell), found)
    if found == [","]:
        _check_commas(counts, known)
    return found[0] if found else " " if _spaces_separate(counts, known) else None


def _as_mappings(parts: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Read "a:1,b:0" as a mapping, if every piece of every cell is a name and a truth value."""
    mappings: dict[str, list[Any]] = {}
    for cell, pieces in parts.items():
        pairs = [_PAIR.fullmatch(piece) for piece in pieces if piece.strip()]
        if any(pair is None or truth(pair[2]) is None for pair in pairs):
            return parts
        mappings[cell] = Chosen(pair[1] for pair in pairs if pair and truth(pair[2]))
    return mappings


def split_cells(
    counts: Mapping[str, int], separator: str | None, usual: str | None, known: Collection[str]
) -> tuple[dict[str, list[Any]], str | None]:
    """Return the labels of each distinct cell, and the one separator that holds for them all.

    `counts` gives each cell's number of rows. `separator` was asked for, and "" keeps cells whole.
    `usual` is the separator of an earlier model, and the `known` labels are that model's.
    """
    if separator == "":
        return {cell: [cell] for cell in counts}, separator
    parts: dict[str, list[Any]] = {"": []}
    plain: dict[str, int] = {}
    for typed, count in counts.items():
        if not (cell := typed.strip()):
            continue
        if cell in known or (labels := _printed(cell)) is None:
            plain[cell] = plain.get(cell, 0) + count
        else:
            parts[cell] = labels
    if len(parts) > 1 and plain.keys() <= _MISSING:
        parts |= {cell: [] for cell in plain}
    elif all(cell not in known and _enclosed(cell) is not None for cell in plain):
        enclosed = {cell: _enclosed(cell) or [] for cell in plain}
        lone = {x[0]: plain[cell] for cell, x in enclosed.items() if len(x) == 1 and cell[0] == "["}
        if len(lone) == len(plain) and (separator == " " or _spaces_separate(lone, known)):
            enclosed = {cell: labels[0].split() for cell, labels in enclosed.items()}
        parts |= enclosed
    else:
        whole = known if separator is None else ()
        separator = separator or _find_separator(plain, usual, known)
        mark = None if separator == " " else separator
        cut = {
            cell: cell.split(mark) if separator and cell not in whole else [cell] for cell in plain
        }
        parts |= _as_mappings(cut) if separator else cut
    return {cell: parts[cell.strip()] for cell in counts}, separator
