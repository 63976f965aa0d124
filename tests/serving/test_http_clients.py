"""Annif's own clients, unchanged, get the tags of `Model.tag`."""

import json
import os
import shutil
import subprocess

import pytest
from annif_client import AnnifClient

from helpdesk import NEW_TEXTS
from landmarkxc.serving.http import create_app
from servers import SUGGEST, library_model, pairs, running, saved, vocabulary_csv

TEXTS = NEW_TEXTS[:20]


@pytest.fixture(params=[None, "sesame"])
def url(request, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if request.param:
        monkeypatch.setenv("LANDMARKXC_TOKEN", request.param)
    with running(create_app(saved(tmp_path, library_model()))) as client:
        yield client.url.replace("//", f"//annif:{request.param}@") if request.param else client.url


def test_annif_client(url):
    client, model = AnnifClient(f"{url}/v1/"), library_model()
    assert client.api_info["title"] == "landmarkxc"
    assert client.projects == [project := client.get_project("desk")]
    assert (project["project_id"], project["language"], project["is_trained"]) == ("desk", "en", 1)
    assert [pairs(client.suggest("desk", text)) for text in TEXTS] == model.tag(TEXTS, 10)
    batch = client.suggest_batch("desk", [{"text": text} for text in TEXTS], limit=3, threshold=0.1)
    assert [pairs(each["results"]) for each in batch] == model.tag(TEXTS, 3, threshold=0.1)
    with pytest.raises(ValueError, match="not found"):
        client.suggest("other", "text")


def test_the_http_back_end_of_annif(url, tmp_path):
    if not (program := shutil.which(os.environ.get("LANDMARKXC_ANNIF", "annif"))):
        pytest.skip("Annif is not on the path, and LANDMARKXC_ANNIF does not name its program")

    def annif(*arguments):
        done = subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "vocabulary.csv").write_text(vocabulary_csv())
    (tmp_path / "projects.cfg").write_text(
        f"[remote]\nname=Remote\nlanguage=en\nvocab=desk\nbackend=http\nendpoint={url}{SUGGEST}\n"
    )
    (tmp_path / "texts.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in TEXTS))
    annif("load-vocab", "desk", "vocabulary.csv")
    annif("index", "remote", "texts.jsonl", "--limit", "5")
    lines = (tmp_path / "texts.annif.jsonl").read_text().splitlines()
    assert [pairs(json.loads(line)["results"]) for line in lines] == library_model().tag(TEXTS, 5)
