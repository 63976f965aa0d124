"""Compare with raw-text peers, file to file: accuracy, training, throughput, memory and latency."""

import json
from itertools import product
from pathlib import Path

import numpy as np

import datasets
import harness
import landmarkxc as lx
from harness import OURS
from landmarkxc.metrics import hits
from matrix_systems import padded
from record import Results, megabytes, number, percent, table, times
from text_jobs import OWN, TextSet, job_for, write_documents
from text_systems import seconds_each

PAIR = "pecos-sklearn"
PEERS = {
    "annif-mllm": "Annif MLLM",
    "annif-omikuji": "Annif Omikuji",
    "annif-ensemble": "Annif, both",
    PAIR: "scikit-learn's vectoriser + PECOS",
    "pecos-text2text": "PECOS text2text",
    "libmultilabel": "LibMultiLabel",
}
SYSTEMS = {
    **{system: f"{OURS} `{' '.join(flags)}`" for system, flags in OWN.items()},
    OURS: f"**{OURS}**",
    f"{OURS}-no-vocabulary": f"{OURS}, no vocabulary",
    **PEERS,
}
# Tagging is timed on enough documents to take this long, which drowns the noise of start-up.
ENOUGH_SECONDS = 2.0
MOST_CHARACTERS = 500_000_000


def accuracy(job):
    """Score the tags just written for the test file. Labels that no training row has count too."""
    data = job.data
    with job.output.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    labels = datasets.label_columns(data.lists, data.test_lists + [row["labels"] for row in rows])
    column = {label: i for i, label in enumerate(labels)}
    top = padded([column[label] for label in row["labels"]] for row in rows)
    Y_train, Y_test = (datasets.indicator(part, labels) for part in (data.lists, data.test_lists))
    found = lx.evaluate(Y_test, top, Y_train=Y_train)
    scores = np.array([score for row in rows for score in row["scores"]])
    if ((scores >= 0) & (scores <= 1)).all():
        found["calibration_error"] = harness.calibration_error(scores, hits(Y_test, top)[top >= 0])
    return found


def tag_many(job, count):
    """Tag `count` documents, going round the test texts."""
    usage = job.tag(
        write_documents(job.data.folder / "many.jsonl", job.data.test_texts, count=count)
    )
    with job.output.open("rb") as lines:
        if (written := sum(1 for _ in lines)) != count:
            raise RuntimeError(f"{job.system} wrote {written} rows for {count} documents")
    return {**usage, "documents": count}


def speed(job, on_test_file):
    """Time start-up on one document, and each further document on as many as it takes."""
    texts, args = job.data.test_texts, job.data.args
    start_up = tag_many(job, 1)["seconds"]
    run = {**on_test_file, "documents": len(texts)}
    most = MOST_CHARACTERS * len(texts) // sum(map(len, texts))
    while (spent := run["seconds"] - start_up) < ENOUGH_SECONDS / 2 and run["documents"] < most:
        growth = ENOUGH_SECONDS / max(spent, ENOUGH_SECONDS / 20)
        run = tag_many(job, min(most, int(growth * run["documents"])))
    row = {
        "start_up_seconds": start_up,
        "test_file_seconds": on_test_file["seconds"],
        "document_seconds": spent / (run["documents"] - 1),
        "documents": run["documents"],
        "peak_bytes": run["peak_bytes"],
    }
    if job.system == OURS and args.ten_times:
        row["ten_times_peak_bytes"] = tag_many(job, 10 * run["documents"])["peak_bytes"]
    short = [text[:200] for text in texts[:200]]
    if job.system in OWN:
        row["one_call_seconds"] = seconds_each(lx.load(job.model).tag, short)
    elif job.system == PAIR:
        job.run("vectorise", write_documents(job.data.folder / "short.jsonl", short))
        row["vectorise_seconds"] = float(job.output.read_text())
    return row


def tag_again(job, row):
    """Time start-up and the same number of documents once more."""
    start_up = min(tag_many(job, 1)["seconds"], row["start_up_seconds"])
    spent = tag_many(job, row["documents"])["seconds"] - start_up
    return {"start_up_seconds": start_up, "document_seconds": spent / (row["documents"] - 1)}


def measure(job):
    if (usage := job.train()) is None:
        return {"stopped_after": job.data.args.cap}
    row = {"train_seconds": usage["seconds"], "train_cpu_seconds": usage["cpu_seconds"]}
    row |= {"train_peak_bytes": usage.get("peak_bytes", 0), **job.extras}
    on_test_file = job.tag(job.data.test_file)
    return row | job.sizes() | accuracy(job) | speed(job, on_test_file)


def figures(row):
    if "stopped_after" in row:
        return ["", "", "", f"stopped after {row['stopped_after']}", "", "", "", ""]
    error = row.get("calibration_error")
    return [
        percent(row, "nDCG", [5]),
        percent(row, "P", [1]),
        "" if error is None else f"{error:.3f}",
        number(row["train_seconds"]),
        number(1 / row["document_seconds"]),
        number(row["start_up_seconds"]),
        megabytes(row, "peak_bytes"),
        megabytes(row),
    ]


def ratios(ours, theirs):
    fields = ("train_seconds", "document_seconds", "compressed_bytes")
    lead = 100 * (ours["nDCG@5"] - theirs["nDCG@5"])
    return [f"{lead:+.1f}", *(times(theirs, ours, field) for field in fields)]


def notes(title, rows):
    ours = rows.get(OURS, {})
    if ours and "vectorise_seconds" in rows.get(PAIR, {}):
        own, theirs = ours["one_call_seconds"], rows[PAIR]["vectorise_seconds"]
        yield (
            f"On {title}, `Model.tag` takes {number(1e6 * own)} µs for one short document, and "
            f"scikit-learn's vectoriser alone takes {number(1e6 * theirs)} µs."
        )
    if encoded := rows.get(f"{OURS}-encoder"):
        share = encoded["bare_document_seconds"] / encoded["document_seconds"]
        yield (
            f"On {title}, training with the encoder peaks at "
            f"{number(encoded['train_peak_bytes'] / 1e9)} GB, and takes "
            f"{number(encoded['cached_train_seconds'])} s once its vectors are cached. "
            f"Tagging runs at {share:.0%} of the bare encoder's speed."
        )
    if "ten_times_peak_bytes" in ours:
        yield (
            f"On {title}, tagging peaks at {megabytes(ours, 'peak_bytes')} MB for "
            f"{ours['documents']:,} documents, and at {megabytes(ours, 'ten_times_peak_bytes')} MB "
            "for ten times as many."
        )


def publish(results):
    leads, lines, sentences = [], [], []
    for name in datasets.TEXT_SETS:
        title = datasets.TITLES[name]
        rows = {system: row for system in SYSTEMS if (row := results.of(name).get(system))}
        for place, (system, row) in enumerate(rows.items()):
            lines.append(["" if place else title, SYSTEMS[system], *figures(row)])
            if system in PEERS and OURS in rows and "stopped_after" not in row:
                leads.append([title, SYSTEMS[system], *ratios(rows[OURS], row)])
        sentences += notes(title, rows)
    header = ["Set", "System", "nDCG@5", "P@1", "Calibration error", "Train s"]
    header += ["Documents a second", "Start-up s", "Peak MB", "MB, compressed"]
    results.publish(
        "raw-text",
        table(["Set", "Against", "nDCG@5", "Training", "Tagging", "Size"], leads),
        table(header, lines),
        *sentences,
    )


def main():
    parser = harness.options(__doc__, sets=datasets.TEXT_SETS, systems=SYSTEMS)
    parser.set_defaults(systems=[name for name in SYSTEMS if name != f"{OURS}-encoder"])
    parser.add_argument("--cap", type=int, default=1800, help="seconds that a peer may train")
    parser.add_argument("--ten-times", action="store_true", help="our memory on a longer stream")
    harness.add_rounds(parser)
    args = harness.start(parser)
    results = Results("raw-text", args)
    for name in args.sets if args.systems else ():
        with harness.scratch(args) as folder:
            data = TextSet(name, Path(folder), args)
            jobs, rows = [job_for(system, data) for system in args.systems], {}
            for job in jobs:
                harness.say(f"{name}: {job.system}")
                rows[job] = measure(job)
            for _, job in product(range(1, args.rounds), jobs):
                if "stopped_after" not in rows[job]:
                    rows[job] = harness.quickest(tag_again(job, rows[job]), rows[job])
            for job, row in rows.items():
                results.put(name, job.system, row)
    publish(results)


if __name__ == "__main__":
    main()
