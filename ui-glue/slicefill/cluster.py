"""Runs `slicefill batch` on a Dask cluster whose workers have this package and the files."""

from __future__ import annotations

import csv
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ._program import StrPath, locate

if TYPE_CHECKING:
    from distributed import Client

BAD_INPUT = 1  # the exit status, also if only some cases failed


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _run(words: list[str], program: StrPath | None, summary: Path | None = None) -> None:
    """A shard leaves its failures to the last run, which has got through if it wrote `summary`."""
    before = summary and _stamp(summary)
    path, environment = locate("batch", program)  # on the worker
    done = subprocess.run(
        [path, "batch", *words], env=environment, capture_output=True, text=True, errors="replace"
    )
    got_through = summary is None or _stamp(summary) != before
    if done.returncode and not (done.returncode == BAD_INPUT and got_through):
        raise RuntimeError(done.stderr.strip() or f"slicefill ended with status {done.returncode}")


def batch(
    client: Client,
    labels: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    image: str | os.PathLike[str] | None = None,
    options: Sequence[str] = (),
    shards: int = 64,
    threads: int = 1,
    program: str | os.PathLike[str] | None = None,
) -> list[dict[str, str]]:
    """Fills a cohort, and returns the rows of its summary: failures first, then by findings.

    Each of the `shards` tasks loads the model once and uses `threads` cores. `options` are those
    of `slicefill batch`, such as `["--method", "smooth"]`. A task whose worker dies resumes on
    another. Raises RuntimeError if the batch as a whole fails; a bad case is only a row.
    """
    if shards < 1:
        raise ValueError("shards must be at least 1")
    folder = Path(output).absolute()
    command = [str(Path(labels).absolute()), "--output", str(folder)]
    command += ["--image", str(Path(image).absolute())] if image is not None else []
    command += ["--quiet", "--threads", str(threads), *options]
    parts = [[*command, "--shard", f"{shard + 1}/{shards}"] for shard in range(shards)]
    client.gather(client.map(_run, parts, program=program, pure=False, retries=1))
    # This finds the cases done, and writes their summary.
    summary = folder / "summary.csv"
    client.submit(_run, command, program, summary, pure=False, retries=1).result()
    with summary.open(encoding="utf-8", newline="") as rows:
        return list(csv.DictReader(rows))
