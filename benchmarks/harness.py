"""What the benchmark commands share: options, the peers' environments and measured processes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import datasets
from landmarkxc.model.container import ZSTD_SETTINGS

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HERE = Path(__file__).resolve().parent
OURS = "landmarkxc"
COMMAND = [sys.executable, "-m", OURS]
# The arguments of each `pip install`. PECOS declares PyTorch, which its linear models never use.
_INSTALLS = {
    "pecos": [["numpy<2", "scipy<1.14", "scikit-learn"], ["--no-deps", "libpecos==1.2.8"]],
    "napkinxc": [["napkinxc==0.7.2", "scipy"]],
    "omikuji": [["omikuji==0.5.2", "numpy", "scipy"]],
    "annif": [["annif[omikuji]~=1.5.0"]],
    "libmultilabel": [["libmultilabel==0.10.0"]],
}


def options(description, needs_data=True, **choices):
    """Return a parser with the shared options, and one that picks among each of `choices`."""
    parser = argparse.ArgumentParser(description=description)
    if needs_data:
        parser.add_argument("data_dir", type=Path, help="the folder of public data sets")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--work-dir", type=Path, default=datasets.WORK, help="for environments, caches and models"
    )
    parser.add_argument(
        "--trial", action="store_true", help="print the tables, and leave results/ and docs/ alone"
    )
    for name, values in choices.items():
        parser.add_argument(
            f"--{name}",
            nargs="*",
            choices=list(values),
            default=list(values),
            help="name none to rewrite the tables from stored results",
        )
    return parser


def start(parser):
    """Parse the options, and hold this process and its children to that many CPUs."""
    args = parser.parse_args()
    args.work_dir = args.work_dir.resolve()
    args.work_dir.mkdir(parents=True, exist_ok=True)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(args.threads)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.threads])
    return args


def interpreter(system, work_dir):
    """Return the Python that runs a system, installing a peer from PyPI on first use."""
    peer = system.partition("-")[0]
    if peer == OURS:
        return sys.executable
    folder = work_dir / "envs" / peer
    python, done = folder / "bin" / "python", folder / "installed"
    if not done.exists():
        say(f"installing {peer} in {folder}")
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        for arguments in _INSTALLS[peer]:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)
        done.touch()
    return python


def measure(*command, cap=0):
    """Run a command; return its seconds, CPU seconds and peak bytes, or None after `cap` s."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "usage.json")
        launcher = [sys.executable, HERE / "timing.py", report, cap, *command]
        output = subprocess.run(list(map(str, launcher)), capture_output=True, text=True)
        usage = json.loads(report.read_text()) if output.returncode == 0 else {"status": 1}
    if usage.pop("status") == 0:
        return usage
    if cap and usage.get("seconds", 0) >= cap:
        return None
    raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{output.stderr[-4000:]}")


def best_usage(*command, cap=0, budget=6.0, repeats=3):
    """Like `measure`, but a quick command is run again, and its shortest run counts."""
    runs = [measure(*command, cap=cap)]
    while runs[-1] and len(runs) < repeats and (len(runs) + 1) * runs[-1]["seconds"] < budget:
        runs.append(measure(*command, cap=cap))
    return runs[-1] and min(runs, key=lambda usage: usage["seconds"])


def add_rounds(parser):
    parser.add_argument(
        "--rounds", type=int, default=1, help="turns that the systems take, on a noisy machine"
    )


def quickest(row, earlier):
    """Return a row with the shorter of each time that an earlier round also took."""
    times = (key for key in earlier if key.endswith("seconds"))
    return earlier | row | {key: min(row[key], earlier[key]) for key in times if key in row}


def scratch(args):
    """A temporary folder on the work folder's disk, since models and inputs can be gigabytes."""
    return tempfile.TemporaryDirectory(dir=args.work_dir)


def sizes_of(system, *paths, without=()):
    """Return the bytes of files or folders, as written and with a peer's compressed as ours are."""
    written = compressed = 0
    found = {file for path in paths for file in (path, *path.rglob("*"))}
    for file in filter(Path.is_file, found.difference(without)):
        content = file.read_bytes()
        written += len(content)
        compressed += min(
            len(content), *(len(zstd.compress(content, options=o)) for o in ZSTD_SETTINGS)
        )
    return {
        "bytes": written,
        "compressed_bytes": written if system.startswith(OURS) else compressed,
    }


def calibration_error(probabilities, correct, n_bins=15):
    """The gap between probability and hit rate in equal-width bins, weighted by their sizes."""
    bins = np.minimum((probabilities * n_bins).astype(int), n_bins - 1)
    return float(np.abs(np.bincount(bins, probabilities - correct)).sum() / len(bins))


def mean_at_k(metrics, name):
    return sum(metrics[f"{name}@{k}"] for k in (1, 3, 5)) / 3


def say(message):
    print(message, file=sys.stderr, flush=True)
