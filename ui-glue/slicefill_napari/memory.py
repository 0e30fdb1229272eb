"""A layer's records of its fills. napari's Undo restores only voxels, so they follow it here.

napari has no public way to read its history. All that we use of its private one is in this file.
"""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, ref

from napari.layers import Labels

import slicefill

from .stack import NotReady

KEY = "slicefill"  # in a layer's metadata, which a duplicate gets: records by `Stack.frame`
WHOLE = ":,:,:"
_RECORD_ENDING = ".slicefill.json"


def undo_depth(layer: Any) -> int:
    return len(layer._undo_history)


def is_mid_stroke(layer: Any) -> bool:
    """An edit made now would become part of the user's."""
    return layer._block_history


@dataclass(frozen=True)
class _Fill:
    history: deque  # locking a layer gives it a new one
    edit: Any  # the only member of one step of that
    records: dict[str, str]  # after it

    @property
    def is_done(self) -> bool:
        return any(step[0] is self.edit for step in self.history)

    @property
    def is_about_to_leave_history(self) -> bool:
        return len(self.history) == self.history.maxlen and self.history[0][0] is self.edit


class Memory:
    def __init__(self, layer: Any) -> None:
        self._layer: Any = ref(layer)
        records = layer.metadata[KEY] if KEY in layer.metadata else _saved_beside(layer)
        self._settled: dict[str, str] = dict(records)
        self._fills: list[_Fill] = []  # that Undo or Redo can still reach
        layer.events.paint.connect(self._forget_unreachable)
        layer.events.set_data.connect(self._publish)  # which follows Undo and Redo
        self._publish()

    def _records(self) -> dict[str, str]:
        done = (fill.records for fill in reversed(self._fills) if fill.is_done)
        return next(done, self._settled)

    def _forget_unreachable(self) -> None:
        """A new edit ends Redo."""
        self._fills = [fill for fill in self._fills if fill.is_done]
        for count, fill in enumerate(self._fills, 1):
            if fill.is_about_to_leave_history:
                self._settled, self._fills = fill.records, self._fills[count:]

    def _publish(self) -> None:
        self._layer().metadata[KEY] = dict(self._records())

    def record(self, frame: str) -> slicefill.Record | None:
        text = self._records().get(frame)
        return slicefill.Record.from_library(text) if text else None

    def write(self, frame: str, record: slicefill.Record, indices: tuple, values: Any) -> None:
        """Changes the layer's voxels, as one undo step, together with their record."""
        layer = self._layer()
        if len(values):
            layer.data_setitem(indices, values, refresh=False)
            history = layer._undo_history
            self._fills.append(_Fill(history, history[-1][0], dict(self._records())))
            layer.refresh()
        self._records()[frame] = record.json
        self._publish()


def save_beside(path: str, record: slicefill.Record | None) -> None:
    """An earlier record must not stay, or contours that were drawn could pass for filled."""
    if record:
        record.save(path)
    else:
        Path(path + _RECORD_ENDING).unlink(missing_ok=True)


def _file_of(layer: Any) -> str | None:
    """A duplicate has only a weak reference to its original. So has one level of a pyramid."""
    source = layer.source
    parent = source.parent and source.parent()
    if source.path or parent is None or parent.data.shape != layer.data.shape:
        return source.path
    return _file_of(parent)


def _saved_beside(layer: Any) -> dict[str, str]:
    path = _file_of(layer)
    try:
        return {WHOLE: slicefill.Record.load(path).json} if path else {}
    except OSError:  # it has none
        return {}
    except ValueError as error:
        raise NotReady(
            f"The record beside {path} cannot be read: {error}. "
            "Move it away, and every slice will count as drawn."
        ) from error


_memories: WeakKeyDictionary = WeakKeyDictionary()


def memory_of(layer: Any) -> Memory:
    if layer not in _memories:
        _memories[layer] = Memory(layer)
    return _memories[layer]


def read_early(layer: Any) -> None:
    """Before the layer's file is saved over, or the original of a duplicate is deleted."""
    if isinstance(layer, Labels) and _file_of(layer):
        with suppress(NotReady):  # a click reports it
            memory_of(layer)
