"""The second stage's sources of evidence."""

from landmarkxc.model.sources.base import Known, Shortlist, Source
from landmarkxc.model.sources.context import Context
from landmarkxc.model.sources.encoder import Encoded
from landmarkxc.model.sources.landmarks import Landmarks
from landmarkxc.model.sources.names import Names
from landmarkxc.model.sources.neighbours import Neighbours

SOURCES: dict[str, type[Source]] = {
    source.kind: source for source in (Context, Landmarks, Names, Neighbours, Encoded)
}
"""Each kind of source that a model file may hold."""

__all__ = [
    "SOURCES",
    "Context",
    "Encoded",
    "Known",
    "Landmarks",
    "Names",
    "Neighbours",
    "Shortlist",
    "Source",
]
