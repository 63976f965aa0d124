"""Compare with raw-text peers, file to file: accuracy, training, throughput, memory and latency."""

import json
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import datasets
import harness
import landmarkxc as lx
from harness import OURS
from matrix_systems import padded
from record import TARGET_HEADER, Results, number, percent, table, target
from text_systems import seconds_each

PAIR = "pecos-sklearn"
SYSTEMS = {
    OURS: OURS,
    PAIR: "scikit-learn's vectoriser + PECOS",
    "pecos-text2text": "PECOS text2text",
    "libmultilabel": "LibMultiLabel",
}
ACCURACY_TARGETS = {
    "tib-sid": ("nDCG@5", 55.5),
    "stackexchange": ("P@1", 69),
    "cooking": ("P@1", 74),
}


def write_documents(path, texts, label_lists=None, count=None):
    """Write JSON Lines with ids, going round the texts until there are `count`."""
    fields = [f'"text": {json.dumps(text, ensure_ascii=False)}' for text in texts]
    for i, labels in enumerate(label_lists or []):
        fields[i] += f', "labels": {json.dumps(labels)}'
    with path.open("w", encoding="utf-8") as file:
        rows = enumerate(islice(cycle(fields), count or len(fields)))
        file.writelines(f'{{"id": "{i}", {row}}}\n' for i, row in rows)
    return path


class Job:
    """One system's model of one set, in a scratch folder."""

    def __init__(self, system, folder, args):
        self.system, self.folder, self.args = system, folder, args
        self.model, self.output = folder / system, folder / "tags.jsonl"
        python = harness.interpreter(system, args.work_dir)
        self.worker = [python, harness.HERE / "text_systems.py", system]

    def train(self, documents, label_names):
        if self.system != OURS:
            return harness.measure(*self.worker, "train", self.model, documents, cap=self.args.cap)
        names = ["--label-names", label_names] if label_names.exists() else []
        return harness.measure(*harness.COMMAND, "train", documents, "-o", self.model, *names)

    def tag(self, documents):
        self.output.unlink(missing_ok=True)
        if self.system != OURS:
            return harness.measure(*self.worker, "tag", self.model, documents, self.output)
        return harness.measure(*harness.COMMAND, "tag", self.model, documents, "-o", self.output)

    def tag_many(self, texts, count):
        documents = write_documents(self.folder / "many.jsonl", texts[:count], count=count)
        usage = self.tag(documents)
        with self.output.open("rb") as lines:
            if (written := sum(1 for _ in lines)) != count:
                raise RuntimeError(f"{self.system} wrote {written} rows for {count} documents")
        return {**usage, "documents": count}

    def accuracy(self, documents, train_lists, test_lists):
        self.tag(documents)
        labels = datasets.label_columns(train_lists, test_lists)
        column = {label: i for i, label in enumerate(labels)}
        with self.output.open(encoding="utf-8") as lines:
            top = padded([column[label] for label in json.loads(line)["labels"]] for line in lines)
        Y_train, Y_test = (datasets.indicator(part, labels) for part in (train_lists, test_lists))
        return lx.evaluate(Y_test, top, Y_train=Y_train)

    def throughput(self, texts):
        args = self.args
        count = args.documents if self.system == OURS else args.peer_documents or args.documents
        start_up = self.tag_many(texts, 1)["seconds"]
        row = {**self.tag_many(texts, count), "start_up_seconds": start_up}
        each = (row["seconds"] - start_up) / count
        row["per_second"] = args.documents / (start_up + each * args.documents)
        short = [text[:200] for text in texts[:200]]
        if self.system == OURS:
            row["ten_times"] = self.tag_many(texts, 10 * count)
            row["one_document_seconds"] = seconds_each(lx.load(self.model).tag, short)
        elif self.system == PAIR:
            documents = write_documents(self.folder / "short.jsonl", short)
            harness.measure(*self.worker, "vectorise", self.model, documents, self.output)
            row["vectorise_seconds"] = float(self.output.read_text())
        return row


def measure(name, args, results):
    train_texts, train_lists, test_texts, test_lists = datasets.load_texts(name, args.data_dir)
    with harness.scratch(args) as folder:
        train = write_documents(Path(folder, "train.jsonl"), train_texts, train_lists)
        test = write_documents(Path(folder, "test.jsonl"), test_texts)
        for system in args.systems:
            harness.say(f"{name}: {system}")
            job = Job(system, Path(folder), args)
            usage = job.train(train, args.data_dir / name / "label_names.tsv")
            if usage is None:
                results.put(name, system, {"stopped_after": args.cap})
                continue
            row = {"train_seconds": usage["seconds"], "bytes": harness.size_of(job.model)}
            row.update(job.accuracy(test, train_lists, test_lists))
            if name == args.throughput_set:
                texts = train_texts + test_texts
                order = np.random.default_rng(0).permutation(len(texts))
                row["tagging"] = job.throughput([texts[i] for i in order])
            results.put(name, system, row)


def accuracy_row(name, system, row):
    titles = [datasets.TITLES[name], f"**{OURS}**" if system == OURS else SYSTEMS[system]]
    if "stopped_after" in row:
        return [*titles, "", "", f"stopped after {row['stopped_after']}", ""]
    scores = [percent(row, "P"), percent(row, "nDCG", [5])]
    return [*titles, *scores, number(row["train_seconds"]), number(row["bytes"] / 1e6)]


def tagging_row(name, system, row):
    rate = row.get("per_second", row["documents"] / row["seconds"])
    return [
        f"{SYSTEMS[system]}, {datasets.TITLES[name]}",
        f"{row['documents']:,}",
        number(row["seconds"]),
        number(row.get("start_up_seconds")),
        number(rate),
        number(row["peak_bytes"] / 1e6),
    ]


def speed_targets(rows):
    ours = rows[OURS]["tagging"]
    growth = ours["ten_times"]["peak_bytes"] / ours["peak_bytes"]
    yield target("Peak memory at ten times the documents", growth, "at most", 1.1, "x")
    rates = {name: row["tagging"]["per_second"] for name, row in rows.items() if "tagging" in row}
    if others := [rate for system, rate in rates.items() if system not in (OURS, PAIR)]:
        ratio = rates[OURS] / max(others)
        yield target("Documents a second, against the fastest peer", ratio, "at least", 3, "x")
    if PAIR in rates:
        against = "against vectoriser + PECOS"
        ratio = rates[OURS] / rates[PAIR]
        yield target(f"Documents a second, {against}", ratio, "at least", 6, "x")
        ratio = rows[PAIR]["train_seconds"] / rows[OURS]["train_seconds"]
        yield target(f"Training speed, {against}", ratio, "at least", 3, "x")
        own, theirs = ours["one_document_seconds"], rows[PAIR]["tagging"]["vectorise_seconds"]
        what = (
            f"One document: `Model.tag`, {number(1e6 * own)} µs, "
            f"against the vectoriser alone, {number(1e6 * theirs)} µs"
        )
        yield target(what, theirs / own, "at least", 5, "x")


def publish(results):
    targets, accuracy, tagging = [], [], []
    for name, (metric, bound) in ACCURACY_TARGETS.items():
        rows = {system: row for system in SYSTEMS if (row := results.of(name).get(system))}
        if OURS in rows:
            what = f"{datasets.TITLES[name]} {metric}"
            targets.append(target(what, 100 * rows[OURS][metric], "at least", bound))
            if "tagging" in rows[OURS]:
                targets += speed_targets(rows)
        for system, row in rows.items():
            accuracy.append(accuracy_row(name, system, row))
            runs = [row.get("tagging"), row.get("tagging", {}).get("ten_times")]
            tagging += [tagging_row(name, system, run) for run in runs if run]
    results.publish(
        "raw-text",
        table(TARGET_HEADER, targets),
        table(["Set", "System", "P@1 / 3 / 5", "nDCG@5", "Train s", "MB"], accuracy),
        table(["Tagging", "Documents", "Seconds", "Start-up s", "A second", "Peak MB"], tagging),
    )


def main():
    parser = harness.options(__doc__, sets=datasets.TEXT_SETS, systems=SYSTEMS)
    parser.add_argument("--cap", type=int, default=1800, help="seconds that a peer may train")
    parser.add_argument("--throughput-set", choices=datasets.TEXT_SETS, default="tib-sid")
    parser.add_argument("--documents", type=int, default=200_000, help="to tag for throughput")
    parser.add_argument(
        "--peer-documents",
        type=int,
        help="time peers on this many, and project to --documents with start-up counted once",
    )
    args = harness.start(parser)
    results = Results("raw-text", args)
    for name in args.sets:
        measure(name, args, results)
    publish(results)


if __name__ == "__main__":
    main()
