"""`landmarkxc edit`."""

import argparse

from landmarkxc.cli.files import check_model_output, read_concepts, read_lines
from landmarkxc.cli.options import add_language, add_model_output
from landmarkxc.cli.terminal import say
from landmarkxc.errors import SettingError
from landmarkxc.io.names import read_renames
from landmarkxc.labels.table import LabelTable
from landmarkxc.model import load
from landmarkxc.tools.editing import edit

_EXAMPLES = """examples:
  landmarkxc edit model.lxc -o edited.lxc --add "air-fryer=air fryer" --add air-fryer=airfryer
  landmarkxc edit model.lxc -o edited.lxc --rename billing=payments --retire fax
  landmarkxc edit model.lxc -o edited.lxc --rename-file renames.tsv --retire-file retired.txt
"""
_RENAMING, _ADDITION = "a renaming is written OLD=NEW", "an addition is written ID=NAME"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Add, rename or retire labels without retraining. Every other label keeps exactly its\n"
        "name and its score. The first five options may be repeated."
    )
    parser.epilog = _EXAMPLES
    parser.add_argument("model", metavar="MODEL")
    add_model_output(parser)
    for flag, metavar, purpose in (
        ("--add", "ID=NAME", "make a label, new or known, a tag where a text holds this name"),
        ("--rename", "OLD=NEW", "give a label a new name"),
        ("--retire", "NAME", "never predict this label again"),
        ("--rename-file", "FILE", "a table headed old,new; or lines of OLD=NEW or OLD<tab>NEW"),
        ("--retire-file", "FILE", "one label on each line"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=purpose)
    parser.add_argument("--vocabulary", metavar="FILE", help="add all its concepts and names")
    add_language(parser)
    parser.add_argument("--encoding", metavar="NAME", help="of those files (default: UTF-8)")


def _split(text: str, names: LabelTable, form: str) -> tuple[str, str]:
    """Labels may hold "=", as URIs do, so cut where the left side is a label, or else last."""
    separator = "\t" if "\t" in text else "="
    cuts = [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == separator]
    if not cuts:
        raise SettingError(f"{form}, not {text!r}")
    known = [(old, new) for old, new in cuts if names.current(old.strip()) in names.columns]
    if len(known) > 1:
        raise SettingError(f"{text!r} can be read in two ways; put a tab between the names")
    old, new = (known or cuts)[-1]
    return old.strip(), new.strip()


def run(args: argparse.Namespace) -> None:
    files = [*args.rename_file, *args.retire_file, args.vocabulary]
    check_model_output(args.output, [args.model, *files])
    if not any([*args.add, *args.rename, *args.retire, *files]):
        raise SettingError("nothing to change; give --add, --rename, --retire or a file of them")
    model = load(args.model)
    names = model.table
    rename: dict[str, str] = {}
    listed = (
        pair for path in args.rename_file for pair in read_renames(path, args.encoding or "utf-8")
    )
    for pair in [*args.rename, *listed]:
        old, new = _split(pair, names, _RENAMING) if isinstance(pair, str) else pair
        if rename.setdefault(old, new) != new:
            raise SettingError(f"{old!r} is renamed twice: to {rename[old]!r} and to {new!r}")
    retire = {
        *args.retire,
        *(x for path in args.retire_file for x in read_lines(path, args.encoding)),
    }
    add: dict[str, list[str]] = {}
    for label, name in (_split(pair, names, _ADDITION) for pair in args.add):
        add.setdefault(label, []).append(name)
    edited = edit(
        model, rename=rename, retire=sorted(retire), add=add, vocabulary=read_concepts(args)
    )
    edited.save(args.output)
    say(f"Wrote {args.output}: {len(rename):,} renamed, {len(retire):,} retired.")
    if add or args.vocabulary:
        n_names = len(edited.added.names) - len(model.added.names)
        say(f"New labels: {edited.n_labels - model.n_labels:,}. New names: {n_names:,}.")
