"""How every system is timed. Standard library only, as it also runs in the peers' environments.

As a script, `timing.py REPORT SECONDS COMMAND...` writes the command's time and peak memory to
REPORT. A child starts with its parent's peak memory, so a small process has to launch it.
"""

import json
import resource
import signal
import subprocess
import sys
import time


def best_time(call, budget=2.0, repeats=5):
    """Return the shortest time of `call` and its last result, repeating while that is cheap."""
    times = []
    while len(times) < repeats and sum(times) + min(times, default=0) < budget:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def _launch(report, cap, *command):
    start = time.perf_counter()
    child = subprocess.Popen(command)
    # A timeout on wait() would poll, and so round short times up.
    signal.signal(signal.SIGALRM, lambda *_: child.kill())
    signal.alarm(int(cap))
    status = child.wait()
    seconds = time.perf_counter() - start
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    usage = {
        "seconds": seconds,
        "cpu_seconds": used.ru_utime + used.ru_stime,
        "peak_bytes": used.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        "status": status,
    }
    with open(report, "w") as file:
        json.dump(usage, file)


if __name__ == "__main__":
    _launch(*sys.argv[1:])
