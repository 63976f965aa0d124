"""`landmarkxc edit`."""

import argparse

from landmarkxc.cli.files import check_model_output, read_lines
from landmarkxc.cli.options import add_model_output
from landmarkxc.cli.terminal import say
from landmarkxc.errors import SettingError
from landmarkxc.io.names import read_renames
from landmarkxc.labels.table import LabelTable
from landmarkxc.model import load
from landmarkxc.tools.editing import edit

_EXAMPLES = """examples:
  landmarkxc edit model.lxc -o edited.lxc --rename billing=payments --retire fax
  landmarkxc edit model.lxc -o edited.lxc --rename-file renames.tsv --retire-file retired.txt
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Rename or retire labels without retraining. Every other label keeps exactly its name\n"
        "and its score. Each option may be repeated."
    )
    parser.epilog = _EXAMPLES
    parser.add_argument("model", metavar="MODEL")
    add_model_output(parser)
    for flag, metavar, purpose in (
        ("--rename", "OLD=NEW", "give a label a new name"),
        ("--retire", "NAME", "never predict this label again"),
        ("--rename-file", "FILE", "a table headed old,new; or lines of OLD=NEW or OLD<tab>NEW"),
        ("--retire-file", "FILE", "one label on each line"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=purpose)
    parser.add_argument("--encoding", metavar="NAME", help="of those files (default: UTF-8)")


def _split(text: str, names: LabelTable) -> tuple[str, str]:
    """Labels may hold "=", as URIs do, so cut where the left side is a label."""
    separator = "\t" if "\t" in text else "="
    cuts = [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == separator]
    if not cuts:
        raise SettingError(f"a renaming is written OLD=NEW, not {text!r}")
    known = [(old, new) for old, new in cuts if names.current(old.strip()) in names.columns]
    if len(known) > 1:
        raise SettingError(f"{text!r} can be read in two ways; put a tab between the names")
    old, new = (known or cuts)[0]
    return old.strip(), new.strip()


def run(args: argparse.Namespace) -> None:
    check_model_output(args.output, [args.model, *args.rename_file, *args.retire_file])

    if not (args.rename or args.retire or args.rename_file or args.retire_file):
        raise SettingError("nothing to change; give --rename, --retire or a file of either")
    model = load(args.model)
    names = model.table
    rename: dict[str, str] = {}
    listed = (
        pair for path in args.rename_file for pair in read_renames(path, args.encoding or "utf-8")
    )
    for pair in [*args.rename, *listed]:
        old, new = _split(pair, names) if isinstance(pair, str) else pair
        if rename.setdefault(old, new) != new:
            raise SettingError(f"{old!r} is renamed twice: to {rename[old]!r} and to {new!r}")
    retire = {
        *args.retire,
        *(x for path in args.retire_file for x in read_lines(path, args.encoding)),
    }
    edit(model, rename=rename, retire=sorted(retire)).save(args.output)
    say(f"Wrote {args.output}: {len(rename):,} renamed, {len(retire):,} retired.")
