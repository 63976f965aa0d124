"""What Dask costs on one machine: the same commands with and without `--scheduler`."""

import filecmp
import gzip
from pathlib import Path

from distributed import LocalCluster

import datasets
from harness import COMMAND, measure, options, scratch, start
from record import Results, number, table


def main():
    parser = options(__doc__, jobs=("train", "tag"))
    parser.add_argument("--set", choices=datasets.TEXT_SETS, default="tib-sid")
    parser.add_argument("--files", type=int, default=8, help="copies of the evaluation file to tag")
    args = start(parser)
    results = Results("cluster", args)
    if args.jobs:
        with scratch(args) as folder:
            run_jobs(args, Path(folder), results)
    rows = [
        [job, number(row["local"]), number(row["dask"]), f"{row['dask'] / row['local']:.2f}"]
        for job, row in results.of("jobs").items()
    ]
    results.publish("cluster", table(["Job", "Local, s", "Dask, s", "Ratio"], rows))


def run_jobs(args, folder, results):
    train, evaluation = datasets.files(args.set, args.data_dir)
    documents = gzip.decompress(evaluation.read_bytes())
    parts = [folder / f"part{at}.jsonl" for at in range(args.files)]
    for part in parts:
        part.write_bytes(documents)
    title, n_rows = datasets.TITLES[args.set], args.files * documents.count(b"\n")
    jobs = {
        "train": (f"Train on {title}", ["train", train]),
        "tag": (f"Tag {n_rows:,} documents", ["tag", folder / "train-local", *parts]),
    }
    if "train" not in args.jobs:
        measure(*COMMAND, "train", train, "-o", folder / "train-local")
    with LocalCluster(
        n_workers=args.threads,
        threads_per_worker=1,
        memory_limit=0,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
    ) as cluster:
        for job, (name, command) in jobs.items():
            if job not in args.jobs:
                continue
            local, dask = folder / f"{job}-local", folder / f"{job}-dask"
            ways = {"local": [local], "dask": [dask, "--scheduler", cluster.scheduler_address]}
            row = {
                way: measure(*COMMAND, *command, "-o", *flags)["seconds"]
                for way, flags in ways.items()
            }
            for output in [part.name for part in parts] if job == "tag" else [""]:
                if not filecmp.cmp(local / output, dask / output, shallow=False):
                    raise RuntimeError(f"{job} on Dask gave other bytes than locally")
            results.put("jobs", name, row)


if __name__ == "__main__":
    main()
