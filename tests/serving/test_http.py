"""What the calls answer, and what they refuse."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from openapi_schema_validator import OAS31Validator
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families
from starlette.applications import Starlette
from starlette.routing import Mount

import helpdesk
import landmarkxc as lx
from helpdesk import NEW_TEXTS
from landmarkxc.serving.http import create_app
from servers import SUGGEST, URI, Client, library_model, pairs, running, saved

BATCH, LIBRARY = f"{SUGGEST}-batch", "/v1/projects/library/suggest"
TEXT = "Café ☕: the Printer jams, 100% of my time\nno toner & paper + a refund?"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    library_model().save(folder / "library.lxc")
    with running(create_app([saved(folder), folder / "library.lxc"], max_body=10**6)) as client:
        yield client


@pytest.mark.parametrize(
    "text", [TEXT, "", "zzzz", " ".join(NEW_TEXTS), f"{TEXT} é☕ " * 2000], ids=range(5)
)
def test_every_encoding_gives_the_tags_of_the_model(client, text):
    expected = helpdesk.model().tag([text], 10)[0]
    assert len(expected) == (0 if text in ("", "zzzz") else 10)
    for body in (
        {"data": {"text": text, "project": "other", "metadata_title": "ignored"}},
        {"json": {"text": text}},
        {"files": {"text": (None, text)}},
        {"files": {"text": ("a.txt", text)}},
    ):
        assert pairs(client.post(SUGGEST, **body).json()["results"]) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"limit": 3},
        {"limit": 1000},
        {"threshold": 0.2},
        {"threshold": "best"},
        {"precision": 0.8},
        {"tail_power": 50},
        {"only": ["sound", "b*"], "limit": 3},
        {"only": "sound"},
        {"exclude": ["printer", "re?und"]},
    ],
    ids=str,
)
def test_options_mean_what_they_do_in_python(client, options):
    text = f"{NEW_TEXTS[0]} toner"
    keywords = {name: value for name, value in options.items() if name != "limit"}
    expected = helpdesk.model().tag([text], options.get("limit", 10), **keywords)[0]
    assert expected not in ([], client.tags(text))
    assert client.tags(text, **options) == expected
    for places in ({"json": {"text": text} | options}, {"data": {"text": text}, "params": options}):
        assert pairs(client.post(SUGGEST, **places).json()["results"]) == expected
    batch = client.post(BATCH, json={"documents": [{"text": text}]}, params=options).json()
    assert pairs(batch[0]["results"]) == expected


def test_nothing_asked_gives_nothing(client):
    assert client.tags(TEXT, limit=0) == []
    assert client.post(BATCH, json={"documents": []}).json() == []


def test_requests_that_arrive_together_get_their_own_tags(client):
    def tags(at):
        with Client(client.url) as own:
            return own.tags(NEW_TEXTS[at], limit=2 + at % 2)

    with ThreadPoolExecutor(16) as pool:
        got = list(pool.map(tags, range(150)))
    every = helpdesk.model().tag(NEW_TEXTS[:150], 3)
    assert got == [tags[: 2 + at % 2] for at, tags in enumerate(every)]


@pytest.mark.parametrize("size", [3, 256])
def test_a_batch_keeps_its_order_and_ids(client, size):
    ids = ["a", None, *range(size - 2)]
    documents = [{"text": t, "document_id": i} for t, i in zip(NEW_TEXTS, ids, strict=False)]
    replies = client.post(BATCH, json={"documents": documents, "limit": 4}).json()
    assert [each["document_id"] for each in replies] == ids
    assert [pairs(each["results"]) for each in replies] == helpdesk.model().tag(NEW_TEXTS[:size], 4)


def test_names_come_in_the_language_asked_for(client, tmp_path):
    def best(client, path, **options):
        hit = client.post(path, data={"text": TEXT, **options}).json()["results"][0]
        return hit["uri"], hit["label"], hit["notation"]

    english, german = ((URI + "printer", n, "N10") for n in ("printer", "printer auf Deutsch"))
    assert best(client, LIBRARY) == best(client, LIBRARY, language="") == english
    assert best(client, LIBRARY, language="de") == german
    assert best(client, LIBRARY, language="de", explain=True) == german
    assert best(client, LIBRARY, only="sound auf Deutsch")[0] == URI + "sound"
    assert best(client, SUGGEST, language="fi") == ("printer", "printer", None)
    refusal = client.post(LIBRARY, data={"text": TEXT, "language": "fi"})
    assert (refusal.status_code, "only in de, en" in refusal.text) == (400, True)
    with running(create_app(saved(tmp_path, library_model()), language="de")) as other:
        assert (best(other, SUGGEST), best(other, SUGGEST, language="en")) == (german, english)


def test_steering_reads_no_file(client, tmp_path):
    (path := tmp_path / "labels.txt").write_text("printer\n")
    assert helpdesk.model().tag([TEXT], only=str(path))[0]
    for option in ("only", "exclude"):
        reply = client.post(SUGGEST, data={"text": TEXT, option: str(path)})
        assert (reply.status_code, "has no label" in reply.text) == (400, True)


def test_explanations_add_up_and_point_at_the_words(client):
    hits = client.post(SUGGEST, json={"text": TEXT, "explain": True}).json()["results"]
    assert pairs(hits) == client.tags(TEXT)
    for why in (hit["explanation"] for hit in hits):
        shares = [value for _, value in why["features"] + why["landmarks"]]
        assert sum(shares) + sum(why["evidence"].values()) == pytest.approx(why["raw"], abs=1e-4)
    why = hits[0]["explanation"]
    marked = {TEXT[each["start"] : each["end"]]: each for each in why["highlights"]}
    assert marked["toner"]["weight"] > 0
    assert sum(each["weight"] for each in marked.values()) == pytest.approx(
        sum(value for _, value in why["features"])
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: helpdesk.model(**helpdesk.THROUGH_LANDMARKS),
        lambda: lx.Tagger(neighbours=True).fit(NEW_TEXTS, helpdesk.NEW_LABELS).model_,
        lambda: lx.load(Path(__file__).parents[1] / "model/samples/format-1-text.lxc"),
    ],
    ids=["uncalibrated", "neighbours", "format 1"],
)
def test_other_kinds_of_model_are_served_and_explained(tmp_path, make):
    model = make()
    with running(create_app(saved(tmp_path, model))) as client:
        for text in (f"bread {NEW_TEXTS[0]}", " bread ".join(NEW_TEXTS)):
            expected = model.tag([text], 10)[0]
            assert client.tags(text) == client.tags(text, explain=True) == expected != []


def test_highlights_in_other_scripts_bigrams_and_names(tmp_path):
    texts = [
        "我们今天吃面包了",
        "我们今天喝咖啡了",
        "die Straße ist lang",
        "ice cream now",
        "cream ice",
    ]
    labels = [["面包"], ["咖啡"], ["strasse"], ["dessert"], ["other"]]
    model = lx.Tagger(bigrams=True).fit(texts * 30, labels * 30).model_
    model = lx.edit(model, add={"fryer": ["air fryer"]})
    with running(create_app(saved(tmp_path, model))) as client:

        def marked(text, label, test=lambda each: each["weight"] > 0):
            body = {"text": text, "explain": True, "only": label}
            why = client.post(SUGGEST, json=body).json()["results"][0]["explanation"]
            return [text[each["start"] : each["end"]] for each in why["highlights"] if test(each)]

        assert marked("他买面包去", "面包") == ["面包"]
        assert marked("😀 (STRASSE) xyz", "strasse") == ["STRASSE"]
        assert marked("xyz ice cream", "dessert") == ["ice", "cream"]
        assert marked("my Air-Fryers!", "fryer", lambda each: each["in_name"]) == ["Air", "Fryers"]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/projects/nope/suggest", {"data": {"text": "a"}}, 404, "desk, library"),
        ("/v1/projects/desk/learn", {"json": []}, 403, "does not learn"),
        ("/v1/detect-language", {"json": {}}, 404, "/docs"),
        ("/v1/projects", {}, 405, "/docs"),
        (SUGGEST, {"data": {"limit": 3}}, 400, "missing required field `text`"),
        (SUGGEST, {"data": {"text": ["a", "b"]}}, 400, "text is given twice"),
        (SUGGEST, {"data": {"text": "a", "limit": 1001}}, 400, "<= 1000"),
        (SUGGEST, {"data": {"text": "a", "limit": "many"}}, 400, "limit"),
        (SUGGEST, {"data": {"text": "a", "threshold": "nan"}}, 400, "threshold"),
        (SUGGEST, {"data": {"text": "a", "threshold": 0.1, "precision": 0.9}}, 400, "not both"),
        (SUGGEST, {"data": {"text": "a", "exlude": "sound"}}, 400, "did you mean 'exclude'"),
        (SUGGEST, {"data": {"text": "a", "k": 3}}, 400, "did you mean 'limit'"),
        (SUGGEST, {"data": {"text": "a", "only": "printr"}}, 400, "nearest are 'printer'"),
        (SUGGEST, {"data": {"text": "a", "only": [f"{n}*" for n in range(17)]}}, 400, "16 wild"),
        (SUGGEST, {"json": {"text": "a", "only": ["sound"] * 10_001}}, 400, "<= 10000"),
        (SUGGEST, {"json": {"text": "a", "only": "*" * 1001}}, 400, "<= 1000"),
        (SUGGEST, {"json": {"text": "a", "only": []}}, 400, "matches none"),
        (SUGGEST, {"json": {"text": "a", **dict.fromkeys(map(str, range(101)))}}, 400, "unknown"),
        (SUGGEST, {"json": {"text": "a " * 250_001, "explain": True}}, 400, "500,000 char"),
        (SUGGEST, {"json": {"text": 3}}, 400, "Expected `str`"),
        (SUGGEST, {"json": ["a"]}, 400, "Expected `object`"),
        (SUGGEST, {"json": {}, "params": {"text": "a"}}, 400, "in the body"),
        (SUGGEST, {"data": b'{"text": ', "headers": JSON}, 400, "truncated"),
        (SUGGEST, {"data": b'{"text": "caf\xe9"}', "headers": JSON}, 400, "UTF-8"),
        (SUGGEST, {"data": b'{"a":' + b"[" * 10**5, "headers": JSON}, 400, "cannot read"),
        (SUGGEST, {"data": b"text=caf%E9", "headers": FORM}, 400, "UTF-8"),
        (SUGGEST, {"data": b"a&" * 10**5, "headers": FORM}, 400, "fields"),
        (
            SUGGEST,
            {"data": "a", "headers": {"Content-Type": "multipart/form-data"}},
            400,
            "oundary",
        ),
        (SUGGEST, {"data": "plain"}, 415, "form"),
        (SUGGEST, {"data": {"text": "a" * 10**6}}, 413, "1,000,000 bytes"),
        (SUGGEST, {"data": iter([b"a" * 10**5] * 11), "headers": FORM}, 413, "1,000,000 bytes"),
        (BATCH, {"data": {"text": "a"}}, 415, "application/json"),
        (BATCH, {"json": {"documents": [{"text": "a"}] * 257}}, 400, "<= 256"),
        (BATCH, {"json": {"documents": [{"text": "a"}, {}]}}, 400, "documents[1]"),
        (BATCH, {"json": {"documents": [{"text": "a"}] * 101, "explain": True}}, 400, "1,000"),
    ],
)
def test_a_bad_request_is_told_why(client, path, body, status, cause):
    reply = client.post(path, **body)
    assert reply.status_code == reply.json()["status"] == status
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert cause in reply.json()["detail"]
    assert client.tags(TEXT)


def test_a_body_that_is_too_long_is_refused_before_it_is_sent(client):
    with client.started(10**12) as stream:
        assert stream.readline().startswith(b"HTTP/1.1 413")


def test_the_openapi_file_is_valid_and_true(client):
    described = client.get("/v1/openapi.json").json()
    validate(described)
    assert len(described["paths"]) == 8
    body = {"text": TEXT, "documents": [{"text": TEXT}], "explain": True}
    for path, calls in described["paths"].items():
        ((method, call),) = calls.items()
        reply = client.request(method, path.format(project_id="library"), json=body)
        ((kind, content),) = call["responses"]["200"]["content"].items()
        assert (reply.status_code, reply.headers["Content-Type"].split(";")[0]) == (200, kind)
        schema = content["schema"] | {"components": described["components"]}
        OAS31Validator(schema).validate(reply.json() if "json" in kind else reply.text)


def test_metrics_count_requests_and_hold_nothing_of_the_callers(tmp_path):
    with running(create_app(saved(tmp_path))) as client:
        client.tags(TEXT)
        client.post(BATCH, json={"documents": [{"text": "a"}] * 3})
        client.post("/v1/projects/secret/suggest", data={"text": TEXT})
        client.get("/secret")
        page = client.get("/metrics").text
    samples = {
        (sample.name.removeprefix("landmarkxc_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }
    assert samples["documents_total", "desk"] == 4
    assert samples["request_seconds_count", "suggest", "desk", "200"] == 1
    assert samples["request_seconds_count", "suggest", "", "404"] == 1
    assert "secret" not in page


def test_it_can_be_mounted_in_another_application(tmp_path):
    with running(Starlette(routes=[Mount("/tags", create_app(saved(tmp_path)))])) as client:
        reply = client.post(f"/tags{SUGGEST}", data=json.dumps({"text": TEXT}), headers=JSON)
        assert pairs(reply.json()["results"]) == helpdesk.model().tag([TEXT], 10)[0]
        assert client.get("/tags/v1/openapi.json").json()["servers"] == [{"url": "/tags"}]
        assert client.get("/tags/v1/ui/").url == f"{client.url}/tags/docs"
