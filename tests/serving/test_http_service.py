"""A server in service: who may call it, new model files, long requests, logs and signals."""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn

import helpdesk
import landmarkxc as lx
from landmarkxc.cli import main, serve
from landmarkxc.serving.http import create_app, reading
from landmarkxc.serving.http.project import Project
from servers import PATIENCE, SUGGEST, Client, running, saved, until

TEXT, PROJECT = "my printer has no toner", "/v1/projects/desk"


def status(client, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return client.post(SUGGEST, data={"text": TEXT}, headers=headers).status_code


@contextmanager
def command(*arguments):
    words = [sys.executable, "-m", "landmarkxc", "serve", *arguments, "--port", "0"]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:
        try:
            line = run.stdout.readline()
            found = re.search(r"serving desk at (http://127\.0\.0\.1:\d+)/", line)
            assert found, line
            with Client(found[1]) as client:
                yield run, client
        finally:
            run.kill()


def test_only_the_servers_own_names_are_answered(tmp_path):
    with running(create_app(saved(tmp_path), hosts="Tags.example.org")) as client:
        for host in ("localhost", "LOCALHOST:80", "[::1]:5000", "tags.example.org:443"):
            assert status(client, Host=host) == 200
        for host in ("example.org", "localhost.example.org", "localhost:80@example.org", ""):
            assert status(client, Host=host) == 400
    with running(create_app(saved(tmp_path), hosts="*")) as client:
        assert status(client, Host="example.org") == 200


def test_other_sites_may_call_only_if_named(tmp_path):
    site = "https://catalogue.example.org"
    preflight = {"Origin": site, "Access-Control-Request-Method": "POST"}
    preflight["Access-Control-Request-Headers"] = "authorization, content-type"
    with running(create_app(saved(tmp_path))) as client:
        assert status(client, Origin=site) == status(client, Origin="null") == 403
        assert status(client, Origin=client.url) == 200
        assert status(client, Origin=site, Sec_Fetch_Site="same-origin") == 200
        assert (
            "Access-Control-Allow-Origin" not in client.options(SUGGEST, headers=preflight).headers
        )
    with running(create_app(saved(tmp_path), origins=[f"{site}/"])) as client:
        assert status(client, Origin="https://example.org") == 403
        for reply in (
            client.options(SUGGEST, headers=preflight),
            client.post(SUGGEST, data={"text": TEXT}, headers={"Origin": site}),
        ):
            assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (200, site)


def test_a_token_is_needed_for_all_but_the_health_check(tmp_path, monkeypatch):
    monkeypatch.setenv("LANDMARKXC_TOKEN", "open:sesame")
    with running(create_app(saved(tmp_path))) as client:
        for wrong in ("", "Bearer", "Bearer open", "Bearer é", "Basic a", "Basic b3Blbg=="):
            assert status(client, Authorization=wrong) == 401
        assert status(client, Authorization="Bearer open:sesame") == 200
        for path in ("/", "/docs", "/metrics", "/v1/projects", "/v1/openapi.json"):
            assert client.get(path).status_code == 401
            assert client.get(path, auth=("anyone", "open:sesame")).status_code == 200
        assert client.get("/health").json() == {"status": "ok"}
    monkeypatch.setenv("LANDMARKXC_TOKEN", "")
    with pytest.raises(lx.SettingError, match="is empty"):
        create_app(saved(tmp_path))


def test_a_replaced_file_is_picked_up_and_no_request_fails(tmp_path):
    old = helpdesk.model()
    new = lx.edit(old, retire="printer")
    answers = [model.tag([TEXT], 10)[0] for model in (old, new)]
    assert answers[0] != answers[1]

    def is_new(client):
        tags = client.tags(TEXT)
        assert tags in answers
        return tags == answers[1]

    def ask_until_new(_):
        with Client(client.url) as own:
            until(lambda: is_new(own))

    with running(create_app(saved(tmp_path))) as client, ThreadPoolExecutor(4) as pool:
        assert not is_new(client)
        asking = pool.map(ask_until_new, range(4))
        saved(tmp_path, new)
        list(asking)
        assert client.get(PROJECT).json()["checksum"] == new.checksum


def test_a_file_that_cannot_be_used_is_reported_and_the_old_model_stays(tmp_path, caplog):
    path = saved(tmp_path)
    sound = path.read_bytes()
    of_features = lx.LandmarkClassifier().fit(*helpdesk.features()).model_
    with running(create_app(path)) as client:
        before = client.tags(TEXT)
        for spoil, cause in (
            (lambda: path.write_bytes(sound[:-9]), "damaged or cut short"),
            (path.unlink, "No such file" if os.name == "posix" else "cannot find"),
            (lambda: of_features.save(path), "only models of text"),
        ):
            spoil()
            until(lambda cause=cause: cause in str(client.get(PROJECT).json()["load_error"]))
            assert client.tags(TEXT) == before
            assert cause in caplog.text
            assert tmp_path.name not in client.get(PROJECT).text
            assert client.get("/health").json() == {"status": "stale"}
            assert 'model_stale{project="desk"} 1' in client.get("/metrics").text
        path.write_bytes(sound)
        until(lambda: client.get("/health").json() == {"status": "ok"})


def test_long_documents_hold_up_no_short_one(tmp_path, monkeypatch):
    begun, may_end, suggest = threading.Event(), threading.Event(), Project.suggest

    def slow_on_long(self, texts, options):
        if len(texts[0]) > 10_000:
            begun.set()
            assert may_end.wait(PATIENCE)
        return suggest(self, texts, options)

    def long_tags(_):
        with Client(client.url) as own:
            return own.tags(f"{TEXT} " * 1000)

    monkeypatch.setattr(Project, "suggest", slow_on_long)
    with running(create_app(saved(tmp_path), n_jobs=1)) as client, ThreadPoolExecutor(6) as pool:
        waiting = [pool.submit(long_tags, at) for at in range(6)]
        assert begun.wait(PATIENCE)
        for options in ({}, {"explain": True}, {"only": "p*"}):
            assert client.tags(TEXT, **options)[0][0] == "printer"
        assert not any(each.done() for each in waiting)
        may_end.set()
        assert all(each.result() for each in waiting)


def test_unfinished_bodies_are_bounded_in_memory_and_time(tmp_path, monkeypatch):
    with running(create_app(saved(tmp_path), max_body=1000)) as client:
        with ExitStack() as stack:
            for _ in range(16):
                assert b" 100 " in stack.enter_context(client.started(1000, b"a" * 999)).readline()
            with client.started(1000, b"a" * 999) as stream:
                assert any(b" 503 " in stream.readline() for _ in range(3))
            assert client.tags(TEXT)
        until(lambda: 'status="499"} 16' in client.get("/metrics").text)
        monkeypatch.setattr(reading, "_PATIENCE", 0.01)
        with client.started(1000, b"a" * 999) as stream:
            assert any(b" 408 " in stream.readline() for _ in range(3))


def test_a_failure_is_logged_without_the_text(tmp_path, monkeypatch, caplog):
    def fail(self, texts, options):
        raise KeyError(texts)

    with running(create_app(saved(tmp_path))) as client:
        monkeypatch.setattr(Project, "suggest", fail)
        assert status(client) == 500
    assert "KeyError" in caplog.text
    assert "toner" not in caplog.text


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_sigterm_finishes_the_request_in_flight_and_no_text_is_printed(tmp_path):
    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", client.port)) != 0

    body = b"text=printer+toner"
    with command(saved(tmp_path)) as (run, client):
        assert client.tags(TEXT) == helpdesk.model().tag([TEXT], 10)[0]
        assert status(client, Host="example.org") == 400
        assert client.post(SUGGEST, params={"text": TEXT}, json={}).status_code == 400
        with client.started(len(body)) as stream:
            assert b" 100 " in stream.readline()
            run.send_signal(signal.SIGTERM)
            until(is_closed)
            stream.write(body)
            stream.flush()
            assert re.search(rb'200 OK.*"uri":"printer"', stream.read(), re.DOTALL)
        assert run.wait(PATIENCE) == 0
        assert run.stdout.read() == ""


def test_endless_headers_are_refused(tmp_path):
    with command(saved(tmp_path)) as (_, client):
        with socket.create_connection(("127.0.0.1", client.port), PATIENCE) as connection:
            connection.sendall(b"GET / HTTP/1.1\r\nCookie: ".ljust(1_000_001, b"a"))
            assert connection.recv(100).startswith(b"HTTP/1.1 400")
        assert client.tags(f"{TEXT} " * 50_000)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.lxc"], "absent.lxc: "),
        ([__file__], "not a landmarkxc model"),
        (["desk.lxc", "./desk.lxc"], "two models would be the project 'desk'"),
        (["desk.lxc", "--allow-origin", "example.org"], "an origin is such as"),
        (["desk.lxc", "--allow-host", "http://example.org"], "a host is a name"),
    ],
)
def test_a_bad_start_gives_one_line(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(saved(tmp_path).parent)
    assert main(["serve", *arguments, "--port", "0"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.skipif(os.name != "posix", reason="an unbound socket has no name on Windows")
@pytest.mark.parametrize(("options", "expected"), [([], 200), (["--allow-host", "tags"], 400)])
def test_beyond_the_loopback_any_name_is_answered(tmp_path, monkeypatch, capsys, options, expected):
    apps = []
    with monkeypatch.context() as patch:
        patch.setattr(serve, "_listen", lambda *_: socket.socket())  # unbound, so named 0.0.0.0
        patch.setattr(serve, "_log_to_terminal", lambda: None)
        patch.setattr(sys, "setswitchinterval", lambda _: None)
        patch.setattr(uvicorn.Server, "run", lambda server, _: apps.append(server.config.app))
        assert main(["serve", str(saved(tmp_path)), "--host", "0.0.0.0", *options]) == 0
    assert "set LANDMARKXC_TOKEN" in capsys.readouterr().err
    with running(apps[0]) as client:
        assert (status(client, Host="tags"), status(client, Host="other")) == (200, expected)


def test_a_port_in_use_gives_one_line(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", str(saved(tmp_path)), "--port", str(taken.getsockname()[1])]) == 1
    assert "cannot listen on 127.0.0.1 port" in capsys.readouterr().err


def test_serving_imports_nothing_of_training(tmp_path):
    code = (
        "import sys; from landmarkxc.serving.http import create_app; create_app(sys.argv[1]); "
        "assert not {'scipy', 'sklearn', 'landmarkxc.training'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, saved(tmp_path)], check=True)
