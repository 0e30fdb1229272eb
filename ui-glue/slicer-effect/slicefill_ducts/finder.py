"""What the panel's buttons do. The library runs on a thread, and `poll` collects its result."""

from __future__ import annotations

import logging
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from slicefill_effect.controller import Job

from .pull import Choice, pull
from .push import go_to, push
from .tree import Finding, Tree, find_tree

_TURN = 0.01  # seconds that each poll waits for the worker


class Finder:
    def __init__(self, scene: Any) -> None:
        self.scene = scene
        self.job: Job | None = None
        self.message = ""
        self.findings: list[Finding] = []
        self._volume: Any = None  # that the job, or the findings, are of
        self._worker = ThreadPoolExecutor(1, "slicefill")

    def start(self, scan: Choice, liver: Choice | None, target: str) -> None:
        self.cancel()
        try:
            inputs = pull(self.scene, scan, liver)
        except ValueError as reason:
            self.message = f"{reason}."
            return
        self._volume, self.findings, self.message = inputs.node, [], ""
        self.job = job = Job(self._finish, True)
        job.future = self._worker.submit(find_tree, inputs, target, job.progress)

    def cancel(self) -> None:
        if self.job:
            self.job.cancelled = True
            self.job, self.message = None, "Cancelled; nothing was added."

    def go_to(self, index: int) -> None:
        if self._has_scan() and (at := self.findings[index].at):
            go_to(self._volume, at)

    def poll(self) -> None:
        """Call often. Waiting here is what lets the worker run: an idle Slicer holds the GIL."""
        if self._volume and not self._has_scan():  # its findings must not pass for the next one's
            self._volume, self.findings, self.message = None, [], ""
            self.cancel()
        if self.job and wait([self.job.future], _TURN).done:
            job, self.job = self.job, None
            try:
                job.finish(job.future.result())
            except Exception as error:
                if not isinstance(error, ValueError):
                    logging.getLogger(__name__).exception("SliceFill failed")
                self.message = f"That failed: {str(error) or type(error).__name__}"

    def close(self) -> None:
        self.cancel()
        self._worker.shutdown(wait=False)

    def _has_scan(self) -> bool:
        return bool(self.scene.IsNodePresent(self._volume))

    def _finish(self, tree: Tree) -> None:
        push(self._volume, tree)
        self.findings, self.message = tree.findings, tree.summary
