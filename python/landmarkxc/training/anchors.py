"""Made-up evidence that holds the rescorer in place where held-out rows teach it nothing."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from landmarkxc._util.sparse import Array
from landmarkxc.features.intake import Rows
from landmarkxc.model.network import Network
from landmarkxc.model.ranking import Ranker
from landmarkxc.model.second_stage import NO_LINEAR_SCORE, SecondStage, prior_weights
from landmarkxc.model.sources import Context, Landmarks, Names

# Rows on other subjects: as a share of the real ones and within limits, and the most that they keep
# of a real row's features.
_OFF_TOPIC_SHARE, _OFF_TOPIC_ROWS, _OFF_TOPIC_SIGNAL = 0.05, (10, 150), 0.3
# Matches of concepts with no training row: this many, less so many for each real one.
_UNTRAINED, _FOR_A_REAL_ONE = 60, 4


class Anchors(NamedTuple):
    """Numbers x candidates, and the probability that each candidate should get."""

    planes: Array
    chances: Array


def anchors(
    ranker: Ranker, rows: Rows, planes: Array, n_held: int, random: np.random.Generator
) -> Anchors:
    """Make them from one fold's ranker and rows, and the `planes` of all `n_held` real rows."""
    stage = ranker.second_stage
    assert stage is not None
    off_topic = _off_topic(ranker, stage, rows, n_held, random)
    untrained = planes[:, :0]
    if ranker.table.active[ranker.table.counts == 0].any():
        untrained = _untrained(stage, planes, off_topic, random)
    by_prior = Network.linear(prior_weights(stage.sources)).scores(untrained)
    scores = np.append(off_topic[0], by_prior)
    return Anchors(np.hstack([off_topic, untrained]), np.exp(-np.logaddexp(0, -scores)))


def _off_topic(
    ranker: Ranker, stage: SecondStage, rows: Rows, n_held: int, random: np.random.Generator
) -> Array:
    """Return the evidence of rows in which the linear scorer finds next to nothing.

    Every held-out row has labels, so a rescorer would learn to promote a row's best however poor
    they are. Texts on other subjects are met in service, and should keep their linear scores.
    """
    count = int(np.clip(_OFF_TOPIC_SHARE * n_held, *_OFF_TOPIC_ROWS))
    chosen = random.integers(len(rows), size=count)
    X = rows.X.take(chosen)
    kept = random.uniform(0, _OFF_TOPIC_SIGNAL, count).astype(np.float32).repeat(X.lengths())
    lengths = None if rows.lengths is None else rows.lengths[random.permutation(chosen)]
    faint = Rows(X._replace(data=X.data * kept), lengths)
    # These read nothing but the linear scores.
    heard = tuple(source for source in stage.sources if isinstance(source, Context | Landmarks))
    shortlist = replace(ranker, second_stage=replace(stage, sources=heard)).shortlist(faint, 1)
    planes = np.zeros((stage.spans[-1].stop, len(shortlist.candidates.data)), np.float32)
    for source, span in zip(stage.sources, stage.spans, strict=True):
        if source in heard:
            source.describe(shortlist, planes[span], 1)
    return planes


def _untrained(
    stage: SecondStage, planes: Array, off_topic: Array, random: np.random.Generator
) -> Array:
    """Return the evidence of real matches, as if their labels had no training row.

    Where all labels are common, the linear scores already say what the names do, and a rescorer
    would learn to ignore names. They are all that a vocabulary's other concepts have.
    """
    if Names.kind not in (source.kind for source in stage.sources):
        return planes[:, :0]
    at = stage.plane_of
    matches = np.flatnonzero(planes[at(Names.kind, "matched")])
    n_real = np.count_nonzero(planes[at(Context.kind, "no training row"), matches])
    count = max(_UNTRAINED - _FOR_A_REAL_ONE * int(n_real), 0) if len(matches) else 0
    made = planes.take(random.choice(matches, count), axis=1)
    # Half stand in rows where no trained label is likely.
    context = stage.spans[0]
    made[context, ::2] = off_topic[context, random.integers(off_topic.shape[1], size=count)[::2]]
    made[at(Context.kind, "gap to the best")] += made[0] - NO_LINEAR_SCORE
    for source in stage.sources:
        made[[at(source.kind, name) for name in source.from_training_rows]] = 0
    made[0] = NO_LINEAR_SCORE
    made[at(Context.kind, "rank")] = np.log2(1 + stage.leading)
    made[at(Context.kind, "no training row")] = 1
    return np.asarray(made)
