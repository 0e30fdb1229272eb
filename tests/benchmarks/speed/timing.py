"""Clocks, peak memory and Markdown."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from fill_in_host import itk_fill, load_itk

import slicefill

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("SLICEFILL_BUILD", HERE.parents[2] / "build")).resolve()


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float = 0  # the process's peak

    def __str__(self):
        seconds = float(f"{self.seconds:.3g}")
        text = f"{seconds:g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
        return f"{text}, {self.megabytes:.0f} MB" if self.megabytes else text

    def beside(self, peer):
        return f"{self} ({times(peer.seconds / self.seconds)})"


def times(ratio):
    return f"{ratio:.{0 if ratio >= 10 else 1 if ratio >= 0.5 else 2}f}\N{MULTIPLICATION SIGN}"


def repeated(measure, seconds=1.0, most=15):
    """The run with the median time, of as many as fit. The first counts only if it is alone."""
    costs = [measure()]
    while sum(cost.seconds for cost in costs) < seconds and len(costs) <= most:
        costs.append(measure())
    costs = sorted(costs[1:] or costs, key=lambda cost: cost.seconds)
    return costs[len(costs) // 2]


def of_call(call):
    def measure():
        start = time.perf_counter()
        call()
        return Cost(time.perf_counter() - start)

    return repeated(measure)


def of_fill(method, phantom, axis=0):
    """Through Python, in this process."""
    if method == "itk":
        load_itk()
        return of_call(partial(itk_fill, phantom.labels, 2 - axis))
    options = {"spacing": phantom.spacing, "method": method, "device": "cpu"}
    return of_call(partial(slicefill.fill, phantom.labels, phantom.image, **options))


def _run(command, folder=None, **variables):
    """GNU time starts it, since a child of this process would inherit its peak."""
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "--format=%M", *map(str, command)],
        capture_output=True,
        text=True,
        cwd=folder,
        env=os.environ | variables,
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        raise ChildProcessError(f"{' '.join(map(str, command))}: {done.stderr}")
    return Cost(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6), done.stdout


def of_command(*arguments):
    """Each run has an empty folder of its own, so that none finds an earlier one's output."""

    def measure():
        with tempfile.TemporaryDirectory() as folder:
            return _run([BUILD / "bin" / "slicefill", *arguments], folder)[0]

    return repeated(measure)


def of_itk_script(labels, output):
    return _run([sys.executable, HERE / "itk_script.py", labels, output])[0]


def in_host(host, method, runs, raw_files, **variables):
    """The fill's time by that host's own clock, and the peak of the whole process."""
    program = [sys.executable, "-X", "faulthandler", HERE / "fill_in_host.py", host]
    program = [BUILD / "lib" / "fill_in_c"] if host == "c" else program
    whole, printed = _run([*program, method, runs, *raw_files], **variables)
    seconds = [float(line) for line in printed.split()]
    return Cost(median(seconds[1:] or seconds), whole.megabytes)


def table(title, heads, rows):
    print(f"\n### {title}\n\n| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
