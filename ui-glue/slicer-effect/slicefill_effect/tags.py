"""What a segment remembers. It lives in tags, which Slicer saves, copies and undoes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import vtk

from slicefill import Record
from slicefill.record import TAG as RECORD

JOIN, EXTEND, LEAVE = "SliceFill.Join", "SliceFill.Extend", "SliceFill.LeaveAlone"
_ANSWERS = {"yes": True, "no": False}


def _tag(segment: Any, name: str) -> str:
    text = vtk.reference("")
    segment.GetTag(name, text)
    return str(text)


def flags_of(segment: Any) -> tuple[bool | None, bool | None, bool]:
    join, extend = (_ANSWERS.get(_tag(segment, name)) for name in (JOIN, EXTEND))
    return join, extend, _tag(segment, LEAVE) == "yes"


@lru_cache(256)
def _opened(tag: str) -> tuple[Record | None, str]:
    """The record, or why it cannot be read."""
    try:
        return Record(tag) if tag else None, ""
    except ValueError as error:
        return None, str(error)


@dataclass(frozen=True)
class Tags:
    record_text: str = ""
    # Until the user says, these are as in its last fill, which may have been the program's.
    join: bool | None = None
    extend: bool | None = None
    is_left_alone: bool = False

    @classmethod
    def of(cls, segment: Any) -> Tags:
        return cls(_tag(segment, RECORD), *flags_of(segment))

    @property
    def record(self) -> Record | None:
        return _opened(self.record_text)[0]

    @property
    def fault(self) -> str:
        return _opened(self.record_text)[1]

    @property
    def is_joined(self) -> bool:
        return bool(self.record and self.record.joined) if self.join is None else self.join

    @property
    def is_extended(self) -> bool:
        return bool(self.record and self.record.is_extended) if self.extend is None else self.extend


def set_flag(segment: Any, name: str, value: bool) -> None:
    segment.SetTag(name, "yes" if value else "no")
