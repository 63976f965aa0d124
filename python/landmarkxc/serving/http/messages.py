"""What requests and replies hold, and their limits. The OpenAPI file is made from these types."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

MOST_BYTES = 20_000_000  # of a body, by default: as many as Annif takes
MOST_DOCUMENTS = 256
MOST_TAGS = 1000
MOST_EXPLAINED = 1000  # documents x limit
LONGEST_EXPLAINED = 500_000  # characters in all, as each matched name is looked up in its text
MOST_ITEMS = 10_000  # in `only`, and in `exclude`
MOST_WILDCARDS = 16  # in both together, as each is tried on every label
LONGEST_ITEM = 1000

_Item = Annotated[str, Meta(max_length=LONGEST_ITEM)]
_Items = Annotated[tuple[_Item, ...], Meta(max_length=MOST_ITEMS)] | _Item | None


class Options(Struct, frozen=True):
    """Which tags are wanted, and how they are shown."""

    limit: Annotated[int, Meta(ge=0, le=MOST_TAGS, description="The most tags for a text.")] = 10
    threshold: Annotated[
        float | Literal["best"] | None,
        Meta(description="The lowest score of a tag, or 'best' for the one with the best F1."),
    ] = None
    precision: Annotated[
        float | None, Meta(description="Use the threshold that reached this precision in training.")
    ] = None
    tail_power: Annotated[float, Meta(description="Favour rare labels; try 0.5.")] = 0.0
    only: Annotated[_Items, Meta(description="Allow only these labels, names or wildcards.")] = None
    exclude: Annotated[_Items, Meta(description="Leave out these labels, names or wildcards.")] = (
        None
    )
    language: Annotated[
        Annotated[str, Meta(max_length=35)] | None, Meta(description="The language of the names.")
    ] = None
    explain: Annotated[bool, Meta(description="Say why each tag was given.")] = False


class Document(Struct):
    """A text to tag."""

    text: Annotated[
        str,
        Meta(
            description="The text. Its first line counts as its title.",
            examples=["How long should a steak rest?"],
        ),
    ]
    document_id: Annotated[str | int | None, Meta(description="Comes back with the tags.")] = None


class Batch(Struct):
    """Several texts."""

    documents: Annotated[
        list[Document],
        Meta(
            max_length=MOST_DOCUMENTS,
            description="Each has a text, and may have a document_id.",
            examples=[[{"document_id": "a", "text": "How long should a steak rest?"}]],
        ),
    ]


class Hit(Struct, gc=False):
    """One tag: the label, its name, its code in the vocabulary, and its probability."""

    uri: str
    label: str
    notation: str | None
    score: float


class Highlight(Struct, gc=False):
    """A stretch of the text, in code points from 0, and what its terms added to the raw score."""

    start: int
    end: int
    weight: float
    in_name: bool


class Reasons(Struct):
    """Why a tag was given. `features`, `landmarks` and `evidence` add up to `raw`."""

    raw: float
    features: list[tuple[str, float]]
    landmarks: list[tuple[str, float]]
    evidence: dict[str, float]
    match: dict[str, Any] | None
    neighbours: list[tuple[int | str, float]]
    highlights: list[Highlight]


class ExplainedHit(Hit):
    """A tag with its reasons."""

    explanation: Reasons


class Results(Struct):
    """A text's tags, the best first. With `explain`, each is an ExplainedHit."""

    results: list[Hit]


class DocumentResults(Results):
    """The tags of one document of a batch."""

    document_id: str | int | None


class VocabularyInfo(Struct):
    """A model's labels."""

    vocab_id: str
    languages: list[str]
    size: int
    loaded: bool = True


class ProjectInfo(Struct):
    """A model in service. `load_error` says why a newer file is not in service in its place."""

    project_id: str
    name: str
    language: str
    backend: dict[str, str]
    vocab: VocabularyInfo
    vocab_language: str
    is_trained: bool
    modification_time: str
    checksum: str
    calibrated: bool
    load_error: str | None = None


class ProjectList(Struct):
    """The models in service."""

    projects: list[ProjectInfo]


class VocabularyList(Struct):
    """The labels of each model."""

    vocabs: list[VocabularyInfo]


class About(Struct):
    """The program that answers."""

    title: str
    version: str


class Health(Struct):
    """The status is "stale" while a model stays in service because its new file is unusable."""

    status: Literal["ok", "stale"]


class Problem(Struct):
    """Why a request was refused, as in RFC 9457."""

    status: int
    title: str
    detail: str
    type: str = "about:blank"
