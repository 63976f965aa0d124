"""`landmarkxc demo`."""

import argparse

from landmarkxc.cli.options import add_threads
from landmarkxc.cli.terminal import print_table, readable_size, say
from landmarkxc.demo import generate
from landmarkxc.evaluation.results import by_cutoff, evaluate_model
from landmarkxc.labels.parse import as_labels
from landmarkxc.training.flow import Settings, train_text

_TRAINING_ROWS, _TEST_ROWS, _SHOWN = 4000, 500, 4


def configure(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Train, tag and evaluate on generated help-desk messages. It needs no network and\n"
        "writes no file."
    )
    parser.epilog = "examples:\n  landmarkxc demo\n  landmarkxc demo --seed 7\n"
    parser.add_argument("--seed", type=int, default=0, help="seeds the generated text (default: 0)")
    add_threads(parser)


def run(args: argparse.Namespace) -> None:
    texts, label_lists = generate(_TRAINING_ROWS + _TEST_ROWS, args.seed)
    new_texts, truth = texts[_TRAINING_ROWS:], label_lists[_TRAINING_ROWS:]
    Y, labels = as_labels(label_lists[:_TRAINING_ROWS])
    say("All text here is generated, so the figures say nothing about real data.")
    model = train_text(
        texts[:_TRAINING_ROWS], Y, Settings(n_landmarks=5), labels=labels, n_jobs=args.threads
    ).model
    size = readable_size(len(model.to_bytes()))
    say(f"Trained on {model.n_rows:,} messages with {model.n_labels} labels. The model is {size}.")

    shown = new_texts[:_SHOWN]
    for text, tags, true in zip(shown, model.tag(shown, 3), truth, strict=False):
        say()
        say(f"text  {text}")
        say("tags  " + ", ".join(f"{label} {probability:.2f}" for label, probability in tags))
        say("true  " + ", ".join(true))
    say()
    say(f"On {_TEST_ROWS} new messages:")
    print_table(*by_cutoff(evaluate_model(model, new_texts, truth, n_jobs=args.threads)))
    say()
    say("With your own documents:")
    say("  landmarkxc train docs.jsonl -o model.lxc")
    say("  landmarkxc tag model.lxc new.jsonl -o tags.jsonl")
