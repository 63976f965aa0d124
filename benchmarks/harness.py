"""What the benchmark commands share: options, the peers' environments and measured processes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import datasets

HERE = Path(__file__).resolve().parent
OURS = "landmarkxc"
COMMAND = [sys.executable, "-m", OURS]
# The arguments of each `pip install`. PECOS declares PyTorch, which its linear models never use.
_INSTALLS = {
    "pecos": [["numpy<2", "scipy<1.14", "scikit-learn"], ["--no-deps", "libpecos==1.2.8"]],
    "napkinxc": [["napkinxc==0.7.2", "scipy"]],
    "omikuji": [["omikuji==0.5.2", "numpy", "scipy"]],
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
            help="default: all; name none to rewrite the tables from stored results",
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
    """Run a command; return its `seconds` and `peak_bytes`, or None if it took over `cap` s."""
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


def scratch(args):
    """A temporary folder on the work folder's disk, since models and inputs can be gigabytes."""
    return tempfile.TemporaryDirectory(dir=args.work_dir)


def size_of(path):
    """Return the bytes of a file, or of all files in a folder."""
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def mean_at_k(metrics, name):
    return sum(metrics[f"{name}@{k}"] for k in (1, 3, 5)) / 3


def say(message):
    print(message, file=sys.stderr, flush=True)
