"""The options that choose a plugin or an encoder, and pass options on to it."""

import argparse
import json
from collections.abc import Callable
from typing import Any

from landmarkxc.errors import SettingError


def _option(text: str) -> tuple[str, Any]:
    key, found, value = text.partition("=")
    if not (key and found):
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, {"True": True, "False": False, "None": None}.get(value, value)


def flag(setting: str) -> str:
    """Spell a setting as an option."""
    return f"--{setting.replace('_', '-')}"


def add_plugin_options(add: Callable[..., object], options: str) -> None:
    """Add the option that fills the setting `options`."""
    add(
        flag(options.removesuffix("s")),
        dest=options,
        type=_option,
        action="append",
        metavar="KEY=VALUE",
        help="one of its options; may be repeated",
    )


def plugin_settings(
    args: argparse.Namespace, start: dict[str, Any], plugin: str, options: str
) -> dict[str, Any]:
    """Return what the command line changes in the settings `plugin` and `options` of `start`."""
    name, given, changes = getattr(args, plugin), getattr(args, options), {}
    if name is not None and name != start.get(plugin):  # the old options were another plugin's
        changes = {plugin: name, options: None}
    if given and len(dict(given)) < len(given):
        raise SettingError(f"{flag(options.removesuffix('s'))} gives one key several values")
    if given:
        changes[options] = ((start | changes).get(options) or {}) | dict(given)
    return changes


def add_encoder(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose an encoder and its cache."""
    group = parser.add_argument_group("encoder")
    either = group.add_mutually_exclusive_group().add_argument
    either("--encoder", metavar="NAME_OR_FOLDER", help="also judge texts by a pretrained model")
    either("--no-encoder", action="store_true", help="use none, whatever the starting settings")
    add_plugin_options(group.add_argument, "encoder_options")
    group.add_argument(
        "--encoder-cache", metavar="FOLDER", help="keeps its vectors (default: in ~/.cache)"
    )


def encoder_keywords(args: argparse.Namespace, start: dict[str, Any]) -> dict[str, Any]:
    """Return the encoder's settings that the command line changes, and the cache's folder."""
    if args.no_encoder:
        start = {"encoder": None, "encoder_options": None}
    changes = plugin_settings(args, start, "encoder", "encoder_options")
    changes = start | changes if args.no_encoder else changes
    if args.encoder_cache is not None and (start | changes).get("encoder") is None:
        raise SettingError("--encoder-cache is only used with an encoder")
    return changes | {"encoder_cache": args.encoder_cache}
