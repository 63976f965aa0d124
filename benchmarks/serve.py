"""Requests a second from `landmarkxc serve` and from Annif's own server, and a soak with swaps.

Both servers are one process, with a model of the cooking set. One client on the same machine posts
the test questions as forms, over loopback connections that it keeps open.
"""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import psutil
import uvloop

import harness
import landmarkxc as lx
import record
import text_jobs
from harness import OURS, say

SET, PEER, LIMIT = "cooking", "annif-omikuji", 10
SERVERS = {OURS: f"**{OURS}**", PEER: "Annif with Omikuji"}
CONNECTIONS = (1, 32)
ROUNDS, SECONDS = 3, 1.5  # the servers take turns, and each one's best round counts
SOAK_REQUESTS, SOAK_STEPS = 100_000, 20  # the model file is replaced in each step
_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


class Server(NamedTuple):
    process: psutil.Process
    port: int
    project: str

    def get(self, path):
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{self.port}{path}") as reply:
            return json.load(reply)

    def request(self, text, **options):
        body = urlencode({"text": text, "limit": LIMIT, **options}, doseq=True)
        return (
            f"POST /v1/projects/{self.project}/suggest HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
            "Content-Type: application/x-www-form-urlencoded\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}"
        ).encode()

    def cpu_seconds(self):
        return sum(self.process.cpu_times()[:2])


@contextmanager
def running(command, project, folder, **environment):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*map(str, command), "--host", "127.0.0.1", "--port", str(port)]
    with open(folder / f"{project}.log", "w") as log:
        process = psutil.Popen(command, env=os.environ | environment, stdout=log, stderr=log)
    try:
        server, deadline = Server(process, port, project), time.monotonic() + 90
        while True:
            try:
                server.get("/v1/")
                break
            except OSError:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(Path(log.name).read_text()[-4000:]) from None
                time.sleep(0.1)
        yield server
    finally:
        process.terminate()
        process.wait(70)


class Connection(asyncio.Protocol):
    """Sends the next request as soon as a reply is whole."""

    def __init__(self, requests, replies):
        self.requests, self.replies = requests, replies
        self.done = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        self.transport = transport
        self.ask()

    def ask(self):
        self.number, request = next(self.requests, (None, None))
        if request is None:
            self.done.set_result(None)
            self.transport.close()
        else:
            self.received, self.start = b"", time.perf_counter()
            self.transport.write(request)

    def data_received(self, data):
        self.received += data
        head, found, body = self.received.partition(b"\r\n\r\n")
        if found and len(body) == int(_LENGTH.search(head)[1]):
            seconds = time.perf_counter() - self.start
            self.replies.append((self.number, int(head[9:12]), body, seconds))
            self.ask()

    def connection_lost(self, error):
        if not self.done.done():
            self.done.set_exception(RuntimeError(f"the server closed a connection: {error}"))


def send(server, requests, n_connections):
    """Return (number, status, body, seconds) for each (number, request)."""
    replies = []

    async def load():
        opened = [
            await asyncio.get_running_loop().create_connection(
                lambda: Connection(requests, replies), "127.0.0.1", server.port
            )
            for _ in range(n_connections)
        ]
        await asyncio.wait_for(asyncio.gather(*(each.done for _, each in opened)), 120)

    uvloop.run(load())
    return replies


def while_true(condition, requests):
    for sent in count():
        if not condition(sent):
            return
        yield sent % len(requests), requests[sent % len(requests)]


def one_round(server, requests, n_connections, seconds):
    start, cpu = time.perf_counter(), server.cpu_seconds()
    in_time = while_true(lambda _: time.perf_counter() < start + seconds, requests)
    replies = send(server, in_time, n_connections)
    elapsed, cpu = time.perf_counter() - start, server.cpu_seconds() - cpu
    if any(status != 200 for _, status, *_ in replies) or b'"uri"' not in replies[0][2]:
        raise RuntimeError(f"{server.project} did not give tags for every request")
    waits = sorted(each[3] for each in replies)
    return {
        "per_second": len(replies) / elapsed,
        "cpu_seconds_each": cpu / len(replies),
        "median_seconds": median(waits),
        "p99_seconds": waits[int(0.99 * len(waits))],
        "memory_bytes": server.process.memory_info().rss,
    }


def speed(data, model, results):
    peer = text_jobs.job_for(PEER, data)
    peer.train()
    annif = Path(harness.interpreter(PEER, data.args.work_dir)).with_name("annif")
    places = {"ANNIF_PROJECTS": str(peer.model / "projects.cfg"), "ANNIF_DATADIR": str(peer.model)}
    with (
        running([annif, "run"], "omikuji", data.folder, **places) as theirs,
        running([*harness.COMMAND, "serve", model], model.stem, data.folder) as ours,
    ):
        few = lx.load(model).labels[::20]
        runs = {PEER: (theirs, {}), OURS: (ours, {}), "only": (ours, {"only": few})}
        requests = {
            name: [server.request(text, **options) for text in data.test_texts]
            for name, (server, options) in runs.items()
        }
        for name, (server, _) in runs.items():
            one_round(server, requests[name], 1, 0.5)
        for n_connections in CONNECTIONS:
            rounds = {name: [] for name in runs}
            for _ in range(ROUNDS):
                for name, (server, _) in runs.items():
                    rounds[name].append(one_round(server, requests[name], n_connections, SECONDS))
            for name, rows in rounds.items():
                best = max(rows, key=lambda row: row["per_second"])
                results.put(f"{n_connections} connections", name, best)


def soak(data, model, results):
    """Every reply must be exactly that of one of two models, whose files take turns."""
    first = lx.load(model)
    models = [first, lx.edit(first, retire=[first.labels[int(first.label_counts.argmax())]])]
    served = Path(shutil.copy(model, data.folder / "soak.lxc"))
    texts = [*data.test_texts, " ".join(data.test_texts[:100])]
    kinds = [{}] * 45 + [{"only": ["*a*"]}] * 2 + [{"exclude": ["bread"]}] * 2 + [{"explain": 1}]
    options = [kinds[at % len(kinds)] for at in range(len(texts))]
    expected = [
        [
            each.tag([text], LIMIT, only=given.get("only"), exclude=given.get("exclude"))[0]
            for each in models
        ]
        for text, given in zip(texts, options, strict=True)
    ]
    memory, n_requests, n_errors, n_swaps = [], 0, 0, 0
    with running([*harness.COMMAND, "serve", served], served.stem, data.folder) as server:
        requests = [server.request(t, **given) for t, given in zip(texts, options, strict=True)]
        for step in range(1, SOAK_STEPS + 1):
            new, deadline = models[step % 2], time.monotonic() + 60
            new.save(served)
            enough = step * SOAK_REQUESTS // SOAK_STEPS - n_requests

            def goes_on(sent, new=new, enough=enough, deadline=deadline):
                """The load lasts until the new model is in service, so each swap is under load."""
                if sent < max(enough, 1000) or sent % 500:
                    return True
                in_service = server.get("/v1/projects/soak")["checksum"]
                return in_service != new.checksum and time.monotonic() < deadline

            replies = send(server, while_true(goes_on, requests), CONNECTIONS[-1])
            n_swaps += server.get("/v1/projects/soak")["checksum"] == new.checksum
            n_requests += len(replies)
            for number, status, body, _ in replies:
                hits = json.loads(body).get("results", [])
                tags = [(hit["uri"], hit["score"]) for hit in hits]
                n_errors += status != 200 or tags not in expected[number]
            memory.append(server.process.memory_info().rss)
            say(f"{n_requests:,} requests, {n_errors} errors, {memory[-1] / 1e6:.1f} MB")
    row = {"requests": n_requests, "errors": n_errors, "swaps": n_swaps, "memory_bytes": memory}
    results.put("soak", OURS, row)


def publish(results):
    names = SERVERS | {"only": f"{OURS}, `only` a twentieth of the labels"}
    rows = [
        [
            name,
            n_connections,
            record.number(row["per_second"]),
            record.times(row, group[PEER], "per_second"),
            *(record.number(1000 * row[f"{of}_seconds"]) for of in ("median", "p99")),
            record.number(1000 * row["cpu_seconds_each"]),
            record.megabytes(row, "memory_bytes"),
        ]
        for n_connections in CONNECTIONS
        if (group := results.of(f"{n_connections} connections"))
        for name, row in ((names[key], group[key]) for key in names)
    ]
    header = ["Server", "Connections", "Requests a second", "Against Annif", "Median, ms"]
    header += ["99th percentile, ms", "CPU for each, ms", "Memory, MB"]
    blocks = [record.table(header, rows)] if rows else []
    if row := results.of("soak").get(OURS):
        memory = [record.number(each / 1e6) for each in row["memory_bytes"]]
        blocks.append(
            f"In {row['requests']:,} requests with {row['swaps']} model swaps among them, "
            f"{row['errors']} replies were errors or differed from `Model.tag`. The server held "
            f"{memory[1]} MB after the second swap, {memory[len(memory) // 2]} MB halfway and "
            f"{memory[-1]} MB at the end."
        )
    results.publish("serve", *blocks)


def main():
    parts = {"speed": speed, "soak": soak}
    parser = harness.options(__doc__, parts=parts)
    parser.set_defaults(cap=0)  # on the seconds that a peer may train
    args = harness.start(parser)
    results = record.Results("serve", args)
    if args.parts:
        with harness.scratch(args) as folder:
            data = text_jobs.TextSet(SET, Path(folder), args)
            model = data.folder / f"{SET}.lxc"
            train = [*harness.COMMAND, "train", data.train_file, "-o", model]
            subprocess.run(train, check=True, capture_output=True)
            for part in args.parts:
                parts[part](data, model, results)
    publish(results)


if __name__ == "__main__":
    main()
