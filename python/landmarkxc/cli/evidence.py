"""Shows what training made of a vocabulary, and which evidence it kept."""

from itertools import compress
from typing import Any

from landmarkxc.cli.terminal import say, say_labels
from landmarkxc.labels.vocabulary import Vocabulary
from landmarkxc.model import Model


def evidence_facts(model: Model, vocabulary: Vocabulary | None) -> dict[str, Any]:
    """Return what `say_evidence` prints, for JSON. Without `vocabulary`, the model's own counts."""
    table = model.table
    facts: dict[str, Any] = {"second_stage": list(model.evidence)}
    if vocabulary is not None:
        concepts = set(map(table.current, vocabulary.ids) if table.renamed else vocabulary.ids)
    elif table.language is not None:
        concepts = set(compress(table.labels, table.described))
    else:
        return facts
    trained = set(compress(table.labels, table.counts))
    return facts | {
        "concepts": len(concepts),
        "concepts_without_rows": len(concepts - trained),
        "labels_outside_vocabulary": sorted(trained - concepts),
    }


def say_evidence(model: Model, vocabulary: Vocabulary | None) -> None:
    """Print the counts of concepts, the labels that are not among them, and the sources kept."""
    facts = evidence_facts(model, vocabulary)
    if "concepts" in facts:
        n_without = facts["concepts_without_rows"]
        fate = "" if model.evidence or not n_without else " Only a second stage could give those."
        say(
            f"Vocabulary: {facts['concepts']:,} concepts, {n_without:,} with no training row.{fate}"
        )
        if outside := facts["labels_outside_vocabulary"]:
            say_labels("Not in the vocabulary, and kept as labels", outside, limit=5)
    if model.evidence:
        say(f"The second stage weighs: {', '.join(model.evidence)}.")
    elif model.settings["rerank"] and model.calibrated:
        held_out = model.figures.held_out_rows
        why = (
            "held-out rows showed no gain from one" if held_out else "rows were too few to hold out"
        )
        say(f"There is no second stage, as {why}.")
