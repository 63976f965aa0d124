"""SKOS vocabularies in Turtle, N-Triples and RDF/XML."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from io import BytesIO, RawIOBase
from itertools import chain
from typing import Any
from unicodedata import normalize

from landmarkxc.errors import DataError, SettingError
from landmarkxc.io.source import Source
from landmarkxc.labels.vocabulary import Vocabulary, clean_name, language_code

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_CONCEPT = _SKOS + "Concept"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_DEPRECATED = "http://www.w3.org/2002/07/owl#deprecated"
_LABELS = ("prefLabel", "altLabel", "hiddenLabel")
_PREDICATES = (
    *(space + label for space in (_SKOS, _XL) for label in _LABELS),
    *(_XL + "literalForm", _SKOS + "notation", _RDFS + "label", _RDFS + "subClassOf"),
    *(_TYPE, _DEPRECATED),
)
_GROUPS = {_SKOS + name for name in ("ConceptScheme", "Collection", "OrderedCollection")}

_XML_START = re.compile(rb"\s*+<(?:\?xml|!DOCTYPE|!--|(?:\w+:)?RDF\s)")
_TURTLE_START = re.compile(
    rb"(?:\s++|#[^\n]*+)*+"
    rb"(?:@?(?i:prefix\s+[\w.-]*:\s*<|base\s+<)"
    rb"|(?:<[^<>\s]*>|_:\S+)[ \t]*(?:a\s+)?<[^<>\s]*>[ \t]*[<\"_.;])"
)
_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*?(?:encoding\s*=\s*["']([\w.-]+)["'][^>]*)?\?>""")
_ENTITY = re.compile(r"""<!ENTITY\s+([\w.:-]+)\s+(?:"([^"<]*)"|'([^'"<]*)')\s*>""")
_REFERENCE = re.compile(r"&([\w.:-]+);")
# Entities stand for namespaces, which make a real file two or three times as long.
_MAX_ENTITY_GROWTH = 16

# For each predicate: subject, object, and the object's language, or None if it is no literal.
Statements = dict[str, list[tuple[str, str, str | None]]]


def is_rdf(head: bytes) -> bool:
    """Tell whether a file starts as RDF does."""
    return bool(_XML_START.match(head) or _TURTLE_START.match(head))


class _Stream(RawIOBase):
    """A source as a file for the parser, so that a large dump is never held whole."""

    def __init__(self, source: Source) -> None:
        self._blocks = source.blocks()
        self._block = BytesIO()

    def readinto(self, buffer: Any) -> int:
        if not (size := self._block.readinto(buffer)):
            self._block = BytesIO(next(self._blocks, (0, b""))[1])
            size = self._block.readinto(buffer)
        return size


def _checked_entities(text: str, name: str) -> str:
    """Refuse entities that lie in other files or grow without bound. The parser checks neither."""
    declared = _ENTITY.findall(text)
    if len(declared) < text.count("<!ENTITY"):
        raise DataError(f"{name} declares an XML entity that is not plain text, which is not read")
    room = _MAX_ENTITY_GROWTH * len(text)
    sizes: Counter[str] = Counter()
    for entity, *quoted in declared:
        value = "".join(quoted)
        size = len(value) + sum(sizes[inner] for inner in _REFERENCE.findall(value))
        sizes[entity] = min(max(size, sizes[entity]), room + 1)
    if sum(sizes[found[1]] for found in _REFERENCE.finditer(text)) > room:
        raise DataError(
            f"the XML entities of {name} make it over {_MAX_ENTITY_GROWTH} times as long"
        )
    # The parser takes only double quotes here.
    return _ENTITY.sub(lambda found: f'<!ENTITY {found[1]} "{found[2] or found[3] or ""}">', text)


def _xml(source: Source, is_recoded: bool) -> str:
    data = b"".join(block for _, block in source.blocks())
    encoding = "utf-8"
    if declaration := _DECLARATION.match(data):
        data = data[declaration.end() :]
        if declaration[1] and not is_recoded:
            encoding = declaration[1].decode()
    try:
        text = data.decode(encoding)
    except (LookupError, UnicodeError):
        raise DataError(f"{source.name} is not {encoding} text; name its encoding") from None
    # The parser takes a file that stops between two concepts for a whole one.
    if (root := re.search(r"<((?:\w+:)?RDF)\s", text)) and text.rfind(f"</{root[1]}") < 0:
        raise DataError(f"{source.name} is cut short: it has no closing </{root[1]}>")
    return _checked_entities(text, source.name) if "<!ENTITY" in text else text


def _statements(source: Source, is_recoded: bool) -> Statements:
    try:
        from pyoxigraph import Literal, NamedNode, RdfFormat, parse
    except ImportError:
        raise SettingError("SKOS needs pyoxigraph: install landmarkxc[skos]") from None

    def node(term: Any) -> str:
        return normalize("NFC", term.value.strip()) if type(term) is NamedNode else str(term)

    is_xml = _XML_START.match(source.head())
    syntax = RdfFormat.RDF_XML if is_xml else RdfFormat.TURTLE  # which includes N-Triples
    content: Any = _xml(source, is_recoded) if is_xml else _Stream(source)
    statements: Statements = {predicate: [] for predicate in _PREDICATES}
    try:
        # Published vocabularies hold the odd malformed address, mostly in links that we skip.
        for quad in parse(content, syntax, lenient=True):
            if (kept := statements.get(quad.predicate.value)) is None:
                continue
            if type(term := quad.object) is Literal:
                kept.append((node(quad.subject), term.value, term.language or ""))
            else:
                kept.append((node(quad.subject), node(term), None))
    except SyntaxError as error:
        cause = " ".join(error.msg.split())
        raise DataError(f"{source.name} is not valid {syntax.name}: {cause:.200}") from None
    return statements


def _concepts(statements: Statements) -> list[str]:
    """Return the subjects that are concepts in use, in the file's order."""
    subclasses = statements[_RDFS + "subClassOf"]
    kinds = {_CONCEPT, *(kind for kind, base, _ in subclasses if base == _CONCEPT)}
    found = [subject for subject, kind, _ in statements[_TYPE] if kind in kinds]
    left_out = {subject for subject, flag, _ in statements[_DEPRECATED] if flag in ("true", "1")}
    if not found:  # an extract that states no types
        found = [each[0] for space in (_SKOS, _XL) for each in statements[space + "prefLabel"]]
        left_out.update(subject for subject, kind, _ in statements[_TYPE] if kind in _GROUPS)
    return [each for each in found if each not in left_out and not each.startswith("_:")]


def read_skos(source: Source, is_recoded: bool) -> Vocabulary:
    """Read the concepts. `is_recoded` says that the caller's encoding overrides the file's own."""
    statements = _statements(source, is_recoded)
    ids = tuple(dict.fromkeys(_concepts(statements)))
    if not ids:
        raise DataError(f"{source.name} has no SKOS concepts")
    number_of = dict(zip(ids, range(len(ids)), strict=True))
    forms = defaultdict(list)
    for node, text, language in statements[_XL + "literalForm"]:
        forms[node].append((text, language))
    for label in _LABELS:
        statements[_SKOS + label] += [
            (subject, *form) for subject, node, _ in statements[_XL + label] for form in forms[node]
        ]
    code = cache(language_code)

    def literals(predicate: str) -> Iterator[tuple[int, str, str]]:
        for subject, text, language in statements[predicate]:
            if language is not None and subject in number_of and (name := clean_name(text)):
                yield number_of[subject], code(language), name

    names: dict[str, list[str]] = defaultdict(lambda: [""] * len(ids))
    spare = []
    for concept, language, name in literals(_SKOS + "prefLabel"):
        if names[language][concept]:
            spare.append((concept, language, name))
        else:
            names[language][concept] = name
    for concept, language, name in literals(_RDFS + "label"):
        names[language][concept] = names[language][concept] or name
    if not names:
        raise DataError(f"no concept of {source.name} has a skos:prefLabel")
    synonyms: dict[str, dict[int, tuple[str, ...]]] = {language: {} for language in names}
    others = defaultdict(list)
    for concept, language, name in chain(spare, *(literals(_SKOS + kind) for kind in _LABELS[1:])):
        if language not in names or name != names[language][concept]:
            others[language, concept].append(name)
    for (language, concept), each in others.items():
        synonyms.setdefault(language, {})[concept] = tuple(dict.fromkeys(each))
    notations = [""] * len(ids)
    for concept, _, notation in literals(_SKOS + "notation"):
        notations[concept] = notations[concept] or notation
    preferred = {language: tuple(names[language]) for language in sorted(names)}
    return Vocabulary(ids, preferred, synonyms, tuple(notations) if any(notations) else None)
