"""The check that labels are labels, and not what a misreading left behind."""

import re
import warnings
from collections.abc import Collection, Sequence

from landmarkxc._util.resources import require_memory
from landmarkxc.errors import DataError

# Training allocates for every label, used or not, so numbered labels may span only this many more
# than are assigned.
SPARE_LABELS = 2**22
_KEEP = "--label-separator '' keeps labels as they are"
_SAMPLE = 2000  # labels enough to show a pattern, at any size
# Real vocabularies have a few odd names, so labels that came whole are refused only past this.
_ODD_SHARE = 0.1
_BRACKET = re.compile(r"[\[\](){}<>'\"]|^\.\.\.$")
_REMAINS = re.compile(
    r"""[\[({]\s*['"].*|.*['"]\s*[\])}]|.*\S><\S.*|<[^\W\d][^>]*|[^<]*[^\W\d]>|\.\.\."""
    r"""|'.*'|".*"[\s,]+".*"|'[^\s']*|\[[^\[\]]*,[^\[\]]*\]|\{.*\}""",
    re.DOTALL,
)
_GLUE = re.compile(r"[,;|/+&#:\s]+")


def _is_debris(label: str) -> bool:
    if _REMAINS.fullmatch(label):
        return True
    unbalanced = any(label.count(start) != label.count(end) for start, end in ("()", "[]", "{}"))
    is_numbered = re.match(r"\w{1,3}\) ", label)  # as in "a) Physics"
    return unbalanced and not is_numbered and any(map(str.isalnum, label))


def refuse_debris(labels: Sequence[str], known: Collection[str], cut_at: str | None) -> None:
    """Refuse pieces of a printed list, or of a label that was cut in two.

    `cut_at` is the separator, if it was guessed. The `known` labels are above suspicion.
    """
    new = [label for label in labels if label not in known] if known else labels
    sample = new[:: 1 + len(new) // _SAMPLE]
    odd = [label for label in (new if cut_at else sample) if _BRACKET.search(label)]
    odd = list(filter(_is_debris, odd))
    if odd and (cut_at or len(odd) > _ODD_SHARE * min(len(labels), _SAMPLE)):
        raise DataError(
            f"labels such as {odd[0][:60]!r} look like pieces of a list or of a longer label; "
            f"name what stands between labels with --label-separator, or {_KEEP}"
        )


def refuse_glue(labels: Sequence[str], known: Collection[str]) -> None:
    """Refuse several labels glued into one. That is a doubt where no row has two labels."""
    sample = [x for x in labels[:: 1 + len(labels) // _SAMPLE] if x not in known and "://" not in x]
    every = {*labels, *known}
    glued = []
    for label in sample:
        pieces = [piece for piece in _GLUE.split(label) if piece]
        recombined = all(piece in every or f"#{piece}" in every for piece in pieces)
        if len(pieces) > 1 and (recombined or re.search(r"[^\W\d][,;|][^\W\d]|^#.+#", label)):
            glued.append(label)
    if len(glued) > 1 and 3 * len(glued) > min(len(labels), _SAMPLE):
        mark = _GLUE.findall(glued[0].strip("#"))[:1] or ["#"]
        raise DataError(
            f"labels such as {glued[0][:60]!r} look like several labels glued together; "
            f"split them with --label-separator {mark[0].strip() or ' '!r}, or {_KEEP}"
        )


def refuse_gaps(name: str, what: str, width: int, n_values: int, spare: int) -> None:
    """Refuse ids so far apart that the gaps between them would fill memory."""
    if width > n_values + spare:
        raise DataError(
            f"{name} spans {width:,} {what} and holds only {n_values:,} values for "
            f"them; at most {spare:,} may be spare, so number them without gaps"
        )
    require_memory(128 * width, f"{name}, with {width:,} {what},", "use fewer")


def warn_of_case(labels: Sequence[str], known: Collection[str]) -> None:
    """Name labels that differ only by case. They stay apart, as "US" and "us" must."""
    every = {*labels, *known}
    if len(set(map(str.casefold, every))) == len(every):
        return
    spellings: dict[str, list[str]] = {}
    for label in sorted(every):
        spellings.setdefault(label.casefold(), []).append(label)
    groups = [
        " and ".join(map(repr, group))
        for group in spellings.values()
        if len(group) > 1 and not all(label in known for label in group)
    ]
    if groups:
        more = f"; and {len(groups) - 5:,} more" if len(groups) > 5 else ""
        message = f"labels that differ only by case are kept apart: {'; '.join(groups[:5])}{more}"
        warnings.warn(message, stacklevel=2)
