"""What the panel's buttons do. The library runs on a worker thread, and layers change only here."""

import logging
import re
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal

import slicefill
from slicefill.advice import LOST, Remark, counted, remarks

from .filling import Outcome, fill_stack
from .memory import WHOLE, is_mid_stroke, memory_of, read_early, save_beside, undo_depth
from .stack import NotReady, Stack, image_reader
from .wording import Wording

_CANCELLED = "Cancelled; nothing was changed."
_POLL = 10  # ms

# One thread, because the library keeps its loaded models with the thread.
_worker = ThreadPoolExecutor(1, "slicefill")


@dataclass(frozen=True)
class Settings:
    labels: Any
    image: Any = None
    method: str = slicefill.METHODS[0]
    only_selected: bool = False
    join: str = ""
    exclude: str = ""
    extend: bool = False


@dataclass
class _Job:
    stack: Stack
    verb: str
    restart: Callable[[], None]
    data: Any
    undo_depth: int
    future: Future = field(default_factory=Future)
    done: float = 0
    is_painted_over: bool = False
    is_cancelled: bool = False

    def note_stroke(self) -> None:
        self.is_painted_over = True


def _label_numbers(text: str, title: str) -> list[int] | None:
    if not re.fullmatch(r"[\d\s,;]*", text):
        raise NotReady(f"{title} takes label numbers, such as 2, 5.")
    return list(map(int, re.findall(r"\d+", text))) or None


def _options(settings: Settings, stack: Stack) -> dict:
    """The panel's settings replace those in the record."""
    layer = stack.layer
    if settings.only_selected and not layer.selected_label:
        raise NotReady("Label 0 is the background. Select another.")
    return {
        "read_image": settings.image and image_reader(stack, settings.image),
        "spacing": stack.spacing,
        "method": settings.method,
        "label": layer.selected_label if settings.only_selected else None,
        "favourite": layer.selected_label,
        "join": _label_numbers(settings.join, "Join"),
        "exclude": _label_numbers(settings.exclude, "Leave alone"),
        "extend": settings.extend,
        "same_options": False,
    }


def _headline(verb: str, outcome: Outcome) -> str:
    if not (labels := outcome.labels):
        reports = outcome.report.labels.values()
        if verb == "Filled" and reports and all(r.filled_voxels and not r.notes for r in reports):
            return "Every gap is filled, and nothing has changed since."
        return f"Nothing was {verb.lower()}."
    subject = f"label {labels[0]}" if len(labels) == 1 else counted(len(labels), "label")
    loaded = "" if outcome.loaded is None else " The layer is now a copy in memory; save it."
    return f"{verb} {counted(outcome.slices, 'slice')} of {subject}.{loaded}"


def _on_inserted(event: Any) -> None:
    read_early(event.value)


class Controller(QObject):
    changed = Signal()
    progressed = Signal(int)  # percent

    def __init__(self, viewer: Any, parent: QObject) -> None:
        super().__init__(parent)
        self.viewer = viewer
        self.job: _Job | None = None
        self.message = ""
        self.remarks: list[Remark] = []
        self.next_slice: Remark | None = None
        self.has_erased = False
        self._stack: Stack | None = None  # that those are about
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL)
        self._timer.timeout.connect(self._poll)
        viewer.layers.events.inserted.connect(_on_inserted)
        for layer in viewer.layers:
            read_early(layer)

    def interpolate(self, settings: Settings) -> None:
        self._start(settings, "Filled", {})

    def fill_erased(self, settings: Settings) -> None:
        """Of the selected label alone, since it undoes the user's own edits."""
        self._start(replace(settings, only_selected=True), "Filled", {"redo_erased": True})

    def clear(self, settings: Settings) -> None:
        self._start(
            replace(settings, image=None, extend=False), "Cleared", {"only": lambda *_: False}
        )

    def cancel(self) -> None:
        if self.job:
            self._tell(_CANCELLED)

    def save(self, layer: Any, path: str) -> None:
        """With the record beside the file, where it is found when that is opened again."""
        try:
            record = memory_of(layer).record(WHOLE)
            if not (written := "".join(layer.save(path))):
                raise NotReady(f"napari cannot write {path}. End its name in .tif")
            save_beside(written, record)
        except (NotReady, OSError, ValueError) as error:
            return self._tell(f"That failed: {error}")
        self._tell(f"Saved {written}, {'and its' if record else 'without a'} record.")

    def go_to(self, remark: Remark) -> None:
        """Selects its label, and shows its slice."""
        stack, dims = self._stack, self.viewer.dims
        if stack is None or stack.layer not in self.viewer.layers:
            return
        if remark.label is not None:
            stack.layer.selected_label = remark.label
        if remark.axis is None:
            return
        middle = [remark.slice if a == remark.axis else n / 2 for a, n in enumerate(stack.shape)]
        world = stack.to_world(remark.at or middle)
        plane = [dims.ndim - stack.layer.ndim + axis for axis in stack.axes]
        del plane[remark.axis]
        if dims.ndisplay == 2 and set(dims.displayed) != set(plane):
            dims.order = (*(axis for axis in range(dims.ndim) if axis not in plane), *plane)
        dims.set_point(range(-len(world), 0), world)
        if remark.at:
            self.viewer.scene.camera.center = tuple(world[[a - dims.ndim for a in dims.displayed]])

    def _tell(self, message: str) -> None:
        """Ends the job, if there is one."""
        if self.job:
            self.job.is_cancelled = True
            self.job.stack.layer.events.paint.disconnect(self.job.note_stroke)
        self.job, self.message = None, message
        self.changed.emit()

    def _start(self, settings: Settings, verb: str, more: dict) -> None:
        self.remarks, self.next_slice, self.has_erased = [], None, False
        self._tell("")
        try:
            stack = Stack.shown_in(self.viewer, settings.labels)
            self._submit(stack, verb, _options(settings, stack) | more)
        except NotReady as reason:
            self._tell(str(reason))

    def _submit(self, stack: Stack, verb: str, options: dict) -> None:
        """Takes the voxels and their record as they are now, and all else as at the click."""
        layer = stack.layer
        record = memory_of(layer).record(stack.frame)
        restart = partial(self._submit, stack, verb, options)
        self.job = job = _Job(stack, verb, restart, layer.data, undo_depth(layer))
        layer.events.paint.connect(job.note_stroke)

        def progress(done: float) -> bool:
            job.done = done
            return job.is_cancelled

        job.future = _worker.submit(
            fill_stack, stack, job.data, refill=record, progress=progress, **options
        )
        self._timer.start()
        self.changed.emit()

    def _poll(self) -> None:
        if not (job := self.job):
            return self._timer.stop()
        self.progressed.emit(int(100 * job.done))
        if not job.future.done() or is_mid_stroke(job.stack.layer):
            return
        try:
            self._finish(job, job.future.result())
        except NotReady as reason:
            self._tell(str(reason))
        except Exception as error:
            if not isinstance(error, ValueError):
                logging.getLogger(__name__).exception("SliceFill failed")
            self._tell(f"That failed: {str(error) or type(error).__name__}")

    def _finish(self, job: _Job, outcome: Outcome) -> None:
        layer = job.stack.layer
        if layer not in self.viewer.layers or layer.data is not job.data:
            self._tell("The layer was removed or replaced; nothing was changed.")
        elif job.is_painted_over:  # the result would undo the stroke
            self._tell("")
            job.restart()
        elif undo_depth(layer) != job.undo_depth:  # by Undo; filling would destroy Redo
            self._tell(_CANCELLED)
        else:
            self._apply(job, outcome)

    def _apply(self, job: _Job, outcome: Outcome) -> None:
        self._stack = stack = job.stack
        if outcome.loaded is not None and outcome.labels:
            stack.layer.data = outcome.loaded
        record = outcome.report.record
        memory_of(stack.layer).write(stack.frame, record, outcome.indices, outcome.values)
        if job.verb == "Filled":
            self.remarks = remarks(outcome.report, Wording(stack))
            self.next_slice = outcome.next_slice
            edits = (label.edits for label in outcome.report.labels.values())
            self.has_erased = any(each and each.erased for each in edits)
        else:
            self.remarks = [r for r in remarks(outcome.report, Wording(stack)) if LOST in r.text]
        self._tell(_headline(job.verb, outcome))
