"""What the panel's buttons do. Slow work runs on one thread, and `poll` collects it."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import slicer

import slicefill

from . import filling, gpu_setup
from .filling import Outcome, Progress
from .grid import Grid
from .preview import Preview, stripes
from .pull import (
    NotReady,
    contour_revision,
    is_shown,
    labelmaps,
    pull,
    revision,
    segmentation_node,
    selected_segment,
)
from .push import push
from .strip import Strip, survey
from .tags import set_flag
from .wording import Note, headline
from .work import Work

_TURN = 0.01  # seconds that each poll waits for the worker
_PAUSE = 0.4  # seconds without an edit before the preview follows
_CANCELLED = "Cancelled; nothing was changed."
_UP_TO_DATE = "Every gap is filled, and nothing has changed since."
_NOTHING = {
    "Filled": "Nothing was filled.",
    "Cleared": "Nothing was cleared.",
    "Would fill": "Nothing would be filled.",
}


@dataclass
class Job:
    finish: Callable[[Any], None]
    shows_progress: bool
    future: Future = field(default_factory=Future)
    done: float = 0
    cancelled: bool = False

    def progress(self, done: float) -> bool:
        self.done = done
        return self.cancelled


class Controller:
    def __init__(self, editor: Any) -> None:
        self.editor = editor
        self.job: Job | None = None
        self.message = ""
        self.notes: list[Note] = []  # the gravest first
        self.strip: Strip | None = None
        self.strip_wanted = False
        self.editor_visible = True
        self.preview_wanted = False
        self.previewing = False  # it is wanted, and both the editor and the segmentation are shown
        self.preview = Preview()
        self._devices: Future | None = None
        self._may_have_gpu = gpu_setup.is_offered()
        # One thread, because the library keeps its loaded models with the thread.
        self._worker = ThreadPoolExecutor(1, "slicefill")
        self._grid: Grid | None = None
        self._noted: Any = None  # the segmentation that the notes are about
        # The revisions that were last polled, drawn in the strip, and told of in the message.
        self._seen: tuple | None = None
        self._shown: tuple | None = None
        self._told: tuple | None = None
        self._seen_at = 0.0

    def interpolate(self) -> None:
        self._edit(filling.interpolate, "Filled", _UP_TO_DATE)

    def fill_erased(self) -> None:
        """Of the selected segment alone, since it undoes the user's own edits."""
        selected = (self.editor.parameterSetNode().GetSelectedSegmentID(),)
        self._edit(partial(filling.interpolate, redo_erased=True), "Filled", _UP_TO_DATE, selected)

    def set_flag(self, name: str, value: bool) -> None:
        if segment := selected_segment(self.editor):
            self.editor.saveStateForUndo()
            set_flag(segment, name, value)

    def clear(self) -> None:
        self._edit(filling.clear, "Cleared", "There are no filled slices to clear.")

    def cancel(self) -> None:
        if self.job:
            self._abandon()
            self._tell(_CANCELLED)

    def set_previewing(self, wanted: bool) -> None:
        self.preview_wanted = wanted
        self._follow_visibility()

    def jump_to_next_slice(self) -> None:
        self._jump(self.strip.next_voxel if self.strip else None)

    def go_to(self, note: Note) -> None:
        """Selects its segment, which the panel's remedies act on."""
        node = segmentation_node(self.editor)
        if node and note.segment and node.GetSegmentation().GetSegment(note.segment):
            self.editor.parameterSetNode().SetSelectedSegmentID(note.segment)
            self._jump(note.voxel)

    def usable_devices(self) -> list[str]:
        """None at first, since starting a GPU takes a while."""
        future = self._devices
        found = future.result() if future and future.done() and not future.cancelled() else []
        return [device.name for device in found if device.usable]

    def lacks_gpu_libraries(self) -> bool:
        is_known = bool(self._devices and self._devices.done())
        return self._may_have_gpu and is_known and "cuda" not in self.usable_devices()

    def set_up_gpu(self) -> None:
        self._abandon()
        try:
            gpu_setup.install()
        except Exception:
            logging.getLogger(__name__).exception("SliceFill could not install NVIDIA's libraries")
            return self._tell("NVIDIA's libraries could not be installed; the error log says why.")
        self._worker.shutdown(wait=False)  # its thread remembers that there was no GPU
        self._worker = ThreadPoolExecutor(1, "slicefill")

        def finish(devices: list[slicefill.Device]) -> None:
            gpu = next(device for device in devices if device.name == "cuda")
            self._tell(
                f"The GPU {'is ready' if gpu.usable else 'cannot be used'}: {gpu.description}"
            )

        job = Job(finish, False)
        self._start(lambda _progress: slicefill.devices(), job)
        self._devices = job.future

    def close(self) -> None:
        self._abandon()
        self.preview.remove()
        self._worker.shutdown(wait=False)

    def poll(self) -> None:
        """Call often. Waiting here is what lets the worker run: an idle Slicer holds the GIL."""
        self._follow_visibility()
        if self.notes and segmentation_node(self.editor) is not self._noted:
            self.notes, self._noted = [], None
        if not self.job:
            self._follow_edits()
        elif wait([self.job.future], _TURN).done:
            job, self.job = self.job, None
            try:
                job.finish(job.future.result())
            except Exception as error:
                if not isinstance(error, ValueError):
                    logging.getLogger(__name__).exception("SliceFill failed")
                self._tell(f"That failed: {str(error) or type(error).__name__}")

    def _jump(self, voxel: Sequence[float] | None) -> None:
        if (node := segmentation_node(self.editor)) and self._grid and voxel:
            views = slicer.vtkMRMLSliceNode
            views.JumpAllSlices(node.GetScene(), *self._grid.to_world(voxel), views.OffsetJumpSlice)

    def _tell(self, message: str) -> None:
        self.message, self._told = message, revision(self.editor)

    def _report(self, verb: str, work: Work, outcome: Outcome, otherwise: str) -> None:
        if outcome.has_remainder:
            otherwise = _NOTHING[verb]
        names = [work.segments[name].name for name in outcome.changes]
        self._tell(headline(verb, outcome.slices, names, otherwise))
        distinct = {(note.text, note.segment): note for note in outcome.notes}
        self.notes = sorted(distinct.values(), key=lambda note: -note.weight)
        self._grid, self._noted = work.grid, segmentation_node(self.editor)

    def _abandon(self) -> None:
        if self.job:
            self.job.cancelled = True
            self.job.future.cancel()
        self.job = None

    def _start(self, compute: Callable[[Progress], Any], job: Job) -> None:
        self._abandon()
        job.future = self._worker.submit(compute, job.progress)
        self.job = job

    def _edit(
        self,
        operation: Callable[[Work, Progress], Outcome],
        verb: str,
        otherwise: str,
        chosen: tuple[str, ...] | None = None,
    ) -> None:
        self.notes = []
        try:
            work = pull(self.editor, chosen)
        except NotReady as reason:
            return self._tell(str(reason))
        node, contours = segmentation_node(self.editor), contour_revision(self.editor)
        layers = labelmaps(self.editor)

        def finish(outcome: Outcome) -> None:
            if segmentation_node(self.editor) is not node:
                self._tell("Another segmentation was selected; nothing was changed.")
            elif layers and not layers.keys() & labelmaps(self.editor).keys():
                self._tell(_CANCELLED)  # by Undo; filling now would destroy Redo
            elif contour_revision(self.editor) != contours:  # the result would undo the edit
                self._edit(operation, verb, otherwise, work.chosen)
            else:
                self.preview.remove()
                push(self.editor, work, outcome)
                self._report(verb, work, outcome, otherwise)

        self._shown = None
        self._start(lambda progress: operation(work, progress), Job(finish, True))

    def _follow_visibility(self) -> None:
        previewing = self.preview_wanted and self.editor_visible and is_shown(self.editor)
        if previewing != self.previewing:
            self.previewing = previewing
            self._shown = self._told = None
            self.preview.remove()

    def _follow_edits(self) -> None:
        if not (self.editor_visible and (self.strip_wanted or self.previewing)):
            return
        now = revision(self.editor)
        if now != self._seen:
            self._seen, self._seen_at = now, time.monotonic()
        paused = time.monotonic() - self._seen_at >= _PAUSE
        if now != self._shown and (paused or not self.previewing):
            self._look(now)
        self._devices = self._devices or self._worker.submit(slicefill.devices)

    def _look(self, seen: tuple) -> None:
        """Brings the strip and the preview up to date."""
        self._shown, previewing = seen, self.previewing
        try:
            work = pull(self.editor)
        except NotReady as reason:
            self.strip = None
            self.preview.remove()
            return self._tell(str(reason))
        selected = self.editor.parameterSetNode().GetSelectedSegmentID()
        selected = selected if selected in work.segments else work.chosen[0]

        def compute(progress: Progress) -> tuple[Outcome, Strip | None, dict]:
            outcome = filling.interpolate(work, progress) if previewing else Outcome()
            segment = work.segments[selected]
            if new := outcome.changes.get(selected):
                tags = replace(segment.tags, record_text=new.tag)
                segment = replace(segment, layer=new.mask, label=1, tags=tags)
            strip = survey(work, segment)
            if strip and new:
                strip = replace(strip, caption=f"Preview, not filled: {strip.caption}")
            return outcome, strip, stripes(work, outcome)

        def finish(result: tuple[Outcome, Strip | None, dict]) -> None:
            if revision(self.editor) != seen or previewing != self.previewing:
                self._shown = None
                return
            outcome, self.strip, gains = result
            self._grid = work.grid
            if previewing:
                self.preview.show(segmentation_node(self.editor), work, gains)
            if self._told != seen and previewing:
                self._report("Would fill", work, outcome, _UP_TO_DATE)
            elif self._told != seen:
                self._tell("")  # the notes stay, to be worked through

        self._start(compute, Job(finish, previewing))
