"""The second stage's sources of evidence."""

from landmarkxc.model.sources.base import Known, Shortlist, Source
from landmarkxc.model.sources.context import Context
from landmarkxc.model.sources.landmarks import Landmarks
from landmarkxc.model.sources.names import Names
from landmarkxc.model.sources.neighbours import Neighbours

SOURCES: dict[str, type[Source]] = {
    source.kind: source for source in (Context, Landmarks, Names, Neighbours)
}
"""Each kind of source that a model file may hold."""

__all__ = ["SOURCES", "Context", "Known", "Landmarks", "Names", "Neighbours", "Shortlist", "Source"]
