import gzip
import pickle
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landmarkxc.errors import DataError, SettingError
from landmarkxc.io.vocabulary import read_vocabulary
from landmarkxc.labels.vocabulary import Vocabulary

SKOS = "http://www.w3.org/2004/02/skos/core#"
TURTLE = f"""# Drinks and grains
@prefix skos: <{SKOS}> .
@prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix : <http://x/> .
:all a skos:ConceptScheme ; skos:prefLabel "Food"@en .
:tea a skos:Concept ; skos:prefLabel "tea"@en-GB, "Tee"@de ; skos:notation "1.2" ;
    skos:altLabel "chai"@en-GB, "tea"@en-GB ; skos:hiddenLabel "cha"@en-GB .
:old a skos:Concept ; skos:prefLabel "mead"@en-GB ;
    <http://www.w3.org/2002/07/owl#deprecated> true .
:rice a skos:Concept ; xl:prefLabel [ xl:literalForm "rice"@en-GB ] ; xl:altLabel :paddy .
:paddy xl:literalForm "paddy"@en-GB .
"""
FOOD = Vocabulary(
    ("http://x/tea", "http://x/rice"),
    {"de": ("Tee", ""), "en-GB": ("tea", "rice")},
    {"de": {}, "en-GB": {0: ("chai", "cha"), 1: ("paddy",)}},
    ("1.2", ""),
    "en-GB",
)


def xml(name, prologue=""):
    return f"""{prologue}<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
    xmlns:skos="{SKOS}"><skos:Concept rdf:about="http://x/1">
    <skos:prefLabel>{name}</skos:prefLabel></skos:Concept></rdf:RDF>"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vocabularies")

    def read(name, content, *args, **options):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_vocabulary(folder / name, *args, **options)

    return read


def shown(vocabulary):
    return dict(zip(vocabulary.ids, vocabulary.names[vocabulary.language], strict=True))


@pytest.mark.parametrize("suffix", ["ttl", "nt", "rdf"])
def test_skos_in_each_syntax_is_known_by_its_content(read, suffix):
    rdf = pytest.importorskip("pyoxigraph")
    quads = rdf.parse(TURTLE, rdf.RdfFormat.TURTLE)
    content = rdf.serialize(quads, format=rdf.RdfFormat.from_extension(suffix))
    assert read("download", content) == FOOD
    assert read(f"food.{suffix}.gz", gzip.compress(content)) == FOOD


def test_languages(read):
    assert read("a.ttl", TURTLE, "en").language == "en-GB"
    assert read("a.ttl", TURTLE, "DE").language == "de"
    assert read("a.csv", "uri,label_de,label_en\nx:1,Tee,tea\n").language == "en"
    assert read("a.csv", "uri,label_en,label_id\nx:1,,teh\nx:2,rice,nasi\n").language == "id"
    assert read("a.tsv", "x:1\ttea\n", "fi").language == ""
    with pytest.raises(SettingError, match="no names in 'fi', only in de, en-GB"):
        read("a.ttl", TURTLE, "fi")


def test_skos_without_types(read):
    assert shown(read("a.nt", f'<x:1> <{SKOS}prefLabel> "tea" .')) == {"x:1": "tea"}


def test_xml_encodings_and_entities(read):
    for encoding, options in ("iso-8859-1", {}), ("utf-16", {"encoding": "utf-16"}):
        content = xml("crème", f'<?xml version="1.0" encoding="{encoding}"?>').encode(encoding)
        assert read("a.rdf", content, **options).names == {"": ("crème",)}
    prologue = """<!DOCTYPE rdf:RDF [<!ENTITY a 'tea'> <!ENTITY b "green &a;">]>"""
    assert read("a.rdf", xml("&b; &amp; milk", prologue)).names == {"": ("green tea & milk",)}


NESTED = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(5))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.rdf", xml("&e5;", f'<!DOCTYPE r [<!ENTITY e0 "ha">{NESTED}]>'), "16 times as long"),
        ("a.rdf", xml("&e;", '<!DOCTYPE r [<!ENTITY e SYSTEM "a.txt">]>'), "not plain text"),
        ("a.rdf", xml("tea").removesuffix("</rdf:RDF>"), "cut short"),
        ("a.ttl", TURTLE[:-9], "not valid Turtle.* line 1[12]"),
        ("a.ttl", "@prefix a: <x:> . a:b a:c a:d .", "no SKOS concepts"),
        ("a.tsv", "", "no concept with a name"),
        ("a.csv", "uri,label_en\n", "no concept with a name"),
        ("a.tsv", "a\tOne\na\tTwo\n", "line 2: 'a' is already named 'One'"),
        ("a.tsv", "a\tOne\nb Two\nc\tThree\n", "line 2: 'b Two' is not an id and a name"),
        ("a.csv", 'id,name\n1,"a\nb"\n,Two\n', "line 4: 'Two' has no id"),
        ("a.csv", "id,name\n1,Tea, green\n2,Rice\n3,Oats\n", "line 2: 3 cells, not 2"),
        ("a.csv", 'id,name\n1,"Tea\n2,Rice\n', "never closed"),
        ("a.tsv", "a\tOne\nb\tcrème\n".encode("cp1252"), "line 2: .*not UTF-8"),
        ("a.json", '{"a": "One"}', "is JSON"),
    ],
)
def test_bad_files_are_refused(read, name, content, message):
    with pytest.raises(DataError, match=message):
        read(name, content)


def test_missing_parser_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyoxigraph", None)
    with pytest.raises(SettingError, match=r"landmarkxc\[skos\]"):
        read("a.ttl", TURTLE)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", '\ufeffg:1\t"Tea", green\r\n\r\n<g:2>\tRice\t641.3\r\n'),
        ("a.tsv", 'id\tname\ng:1\t"""Tea"", green"\ng:2\tRice\n'),
        ("a.csv", 'Subjects\nuri,notation,label_en\ng:1,4,"""Tea"", green"\n,,\ng:2,5,Rice\n'),
        ("a.csv", 'g:1;"""Tea"", green"\ng:2;Rice\n'),
        ("a.csv", 'Kennung;Begriff\ng:1;"""Tea"", green"\ng:2;Rice\n'),
        ("a.csv", 'Name,Deprecated,ID\n"""Tea"",  green",,g:1\nMead,TRUE,g:3\nRice,no,g:2\n'),
        ("a.csv", 'tag,name\ng:1,"""Tea"", green"\n g:2 , Rice\ng:2,Rice\n'),
        ("a.txt", 'g:1 "Tea", green\n\ng:2 Rice'),
    ],
)
def test_tables(read, name, content):
    assert shown(read(name, content)) == {"g:1": '"Tea", green', "g:2": "Rice"}


def test_table_with_every_column(read):
    header = "uri,notation,label_de,label_en-GB,altLabel_en-GB\n"
    rows = "http://x/tea,1.2,Tee,tea,chai|cha|tea\nhttp://x/rice,,,rice,paddy\n"
    assert read("a.csv", header + rows) == FOOD
    assert shown(read("a.tsv", "tea\t<x:1>\n")) == {"x:1": "tea"}
    assert read("a.tsv", "<x:1>\ttea\t1.2\n<x:2>\trice\n").notations == ("1.2", "")
    assert shown(read("a.tsv", 'x:1\t"tea\nx:2\t12"\n')) == {"x:1": '"tea', "x:2": '12"'}


@pytest.mark.parametrize(
    "names", [["green tea", "brown rice"], ["Tea, green", "Rice, brown", "Oats"], ["3D printing"]]
)
def test_list_of_names(read, names):
    expected = dict(zip(names, names, strict=True))
    assert shown(read("a.txt", "\n".join(names))) == expected
    assert shown(read("a.csv", "name\n" + "".join(f'"{name}"\n' for name in names))) == expected


PIECES = ["id", "name", "synonyms", "x:1", "tea", ",", ";", "\t", " ", "\n", "\n", '"', "#", "<"]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), st.sampled_from(["csv", "txt"]))
def test_any_table_is_read_or_refused(read, content, suffix):
    try:
        vocabulary = read(f"noise.{suffix}", content)
    except DataError as error:
        assert "noise" in str(error)  # noqa: PT017
    else:
        assert len(shown(vocabulary)) == len(vocabulary) > 0


def test_published_files_agree(formats_dir):
    turtle = read_vocabulary(formats_dir / "skos/yso-archaeology.ttl", "fi")
    assert shown(turtle) == shown(read_vocabulary(formats_dir / "skos/yso-archaeology.rdf", "fi"))
    assert set(turtle.names) == {"en", "fi", "sv"}
    table = shown(read_vocabulary(formats_dir / "annif/subjects.csv"))
    assert table == shown(read_vocabulary(formats_dir / "annif/subjects.tsv"))
    key = "http://www.yso.fi/onto/yso/p10174"
    assert table[key] == shown(turtle)[key] == "fosfaattianalyysi"


def test_mapping():
    vocabulary = Vocabulary.of({" <x:1> ": ["cre\u0300me", "cream", "crème"], 2: "tea"})
    assert vocabulary == Vocabulary(("x:1", "2"), {"": ("crème", "tea")}, {"": {0: ("cream",)}})
    assert Vocabulary.of(vocabulary) is vocabulary
    assert pickle.loads(pickle.dumps(FOOD)) == FOOD
    for bad in ("a.ttl", {}, {"": "a"}, {1: "a", "1": "b"}, {"a": None}, {"a": [1]}):
        with pytest.raises(DataError):
            Vocabulary.of(bad)


def test_labels_resolve_by_id_then_by_name():
    vocabulary = Vocabulary.of(
        {"x:1": ["Aids", "tools"], "x:2": ["HIV", "AIDS"], "x:3": ["tools", "x:1"], "x:4": "hiv"}
    )
    labels = ["<x:1>", "tools", "AIDS", "aids", "hiv", "TOOLS", "other", ""]
    assert vocabulary.resolve(labels) == [0, 2, 1, 0, 3, 2, -1, -1]
    with pytest.raises(DataError, match=r"'Hiv' is a name of 2 concepts \('x:2', 'x:4'\)"):
        vocabulary.resolve(["Hiv"])
    with pytest.raises(DataError, match="like '7', its ids like 'x:1' and its names like 'Aids'"):
        vocabulary.resolve([7])


def test_name_in_two_languages_follows_the_other_labels():
    names = {"de": ("Gift", "Geschenk", "Tee"), "en": ("poison", "Gift", "tea")}
    vocabulary = Vocabulary(("1", "2", "3"), names, {}, language="en")
    assert vocabulary.resolve(["Gift", "Tee"]) == [0, 2]
    assert vocabulary.resolve(["Gift", "tea"]) == [1, 2]
    with pytest.raises(DataError, match="2 concepts"):
        vocabulary.resolve(["Gift"])
