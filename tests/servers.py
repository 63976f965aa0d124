"""Real servers on the loopback, and models to put in them, for the tests of HTTP."""

import socket
import threading
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
import uvicorn

import helpdesk
import landmarkxc as lx

SUGGEST = "/v1/projects/desk/suggest"
URI = "http://example.org/desk/"
PATIENCE = 60  # seconds, before a test that would hang fails


class Client(requests.Session):
    def __init__(self, url):
        super().__init__()
        self.url, self.port, self.trust_env = url, int(url.rpartition(":")[2]), False

    def request(self, method, path, **keywords):
        return super().request(method, self.url + path, timeout=PATIENCE, **keywords)

    def tags(self, text, **options):
        reply = self.post(SUGGEST, data={"text": text, **options})
        assert reply.status_code == 200, reply.text
        return pairs(reply.json()["results"])

    @contextmanager
    def started(self, length, sent=b""):
        """Yield a connection whose request has a body of this length still to come."""
        head = (
            f"POST {SUGGEST} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
            "Content-Type: application/x-www-form-urlencoded\r\nExpect: 100-continue\r\n\r\n"
        )
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as connection:
            connection.sendall(head.encode() + sent)
            with connection.makefile("rwb") as stream:
                yield stream


def pairs(results):
    return [(hit["uri"], hit["score"]) for hit in results]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


@contextmanager
def running(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            until(lambda: server.started)
            with Client(url) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


def saved(folder, model=None):
    (model or helpdesk.model()).save(path := folder / "desk.lxc")
    return path


def vocabulary_csv():
    """The help desk's labels as Annif's CSV, in two languages."""
    labels = helpdesk.model().labels
    rows = [f"{URI}{label},N{at},{label},{label} auf Deutsch\n" for at, label in enumerate(labels)]
    return "uri,notation,label_en,label_de\n" + "".join(rows)


@cache
def library_model():
    with TemporaryDirectory() as folder:
        (path := Path(folder, "vocabulary.csv")).write_text(vocabulary_csv())
        vocabulary = lx.read_vocabulary(path)
    label_lists = [[URI + label for label in labels] for labels in helpdesk.LABELS[:800]]
    return lx.Tagger().fit(helpdesk.TEXTS[:800], label_lists, vocabulary=vocabulary).model_
