"""The record of a fill, from which corrected labels are filled again (docs/record.md)."""

from __future__ import annotations

import base64
import ctypes as c
import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from . import _library
from ._calls import call, kept_context, readable, view
from ._images import Voxels, voxels_of
from ._library import library

TAG = "SliceFill.Record"  # of a segment in 3D Slicer
_TAG_VERSION, _OLDEST_TAG_VERSION = 4, 2
_HEADER_KEY, _ENDING = "slicefill_record", ".slicefill.json"


@dataclass(frozen=True)
class Edits:
    """What was done to a label since its fill. Slices lie across `axis`."""

    axis: int | None = None  # None if it is lost
    axes: list[int] = field(default_factory=list)  # all that it is drawn across
    changed: list[int] = field(default_factory=list)
    corrected: list[int] = field(default_factory=list)  # now or before
    erased: list[int] = field(default_factory=list)  # they stay empty inside the structure
    generated: dict[int, float | None] = field(default_factory=dict)  # still so, with their doubt
    is_lost: bool = False  # it has changed too much, and all of it counts as drawn
    # Set by a refill alone.
    removed: list[int] = field(default_factory=list)  # they had voxels, and have none now
    redone: int = 0  # slices
    is_idle: bool = False  # there was nothing to do

    @classmethod
    def from_json(cls, fields: dict, reverse_axes: bool) -> Edits:
        if "lost" in fields:
            return cls(is_lost=True)
        axis, *axes = (2 - a if reverse_axes else a for a in (fields["axis"], *fields["axes"]))
        return cls(
            axis,
            sorted(axes),
            fields["changed"],
            fields["corrected"],
            fields["erased"],
            {entry["slice"]: entry.get("doubt") for entry in fields["generated"]},
            removed=fields.get("removed", []),
            redone=fields.get("redone", 0),
            is_idle=fields.get("idle", False),
        )


def _layout(labels: Voxels, affine: Any) -> _library.Layout:
    layout = _library.Layout(c.sizeof(_library.Layout), labels.array.shape[::-1], layer_count=1)
    to_ras = labels.affine
    if affine is not None:
        if to_ras is not None or np.shape(affine) != (4, 4):
            raise ValueError("affine must be a 4 x 4 matrix, and is for arrays alone")
        to_ras = np.asarray(affine, float)[:, [2, 1, 0, 3]]
    if to_ras is not None:
        layout.to_lps = (c.c_double * 12)(*(to_ras[:3] * [[-1], [-1], [1]]).flat)
    return layout


@contextmanager
def opened(
    texts: Mapping[int | None, str], labels: Voxels | None = None, affine: Any = None
) -> Iterator[c.c_void_p]:
    """The library's record, from each label's text. That under None is of all labels."""
    handle = c.c_void_p()
    call("record_create", labels and _layout(labels, affine), c.byref(handle))
    try:
        for label, text in texts.items():
            whose = None if label is None else _library.Structure(0, label)
            call("record_read", handle, _untagged(text).encode(), whose)
        yield handle
    finally:
        library().slicefill_record_free(handle)


def _text(handle: c.c_void_p, whose: _library.Structure | None = None) -> str:
    text = c.c_char_p()
    call("record_text", handle, whose, text)
    return (text.value or b"").decode()


def _tagged(text: str) -> str:
    return f"{_TAG_VERSION} {base64.b64encode(zlib.compress(text.encode(), 1)).decode()}"


def _untagged(text: str) -> str:
    """A tag is a version, a space, and JSON that is deflated and then in base64."""
    version, _, packed = text[:12].partition(" ")
    if not (version.isdecimal() and packed):
        return text
    if int(version) > _TAG_VERSION:
        raise ValueError("the segment's record was written by a newer slicefill")
    try:
        if int(version) >= _OLDEST_TAG_VERSION:
            return zlib.decompress(base64.b64decode(text[len(version) + 1 :])).decode()
    except (ValueError, zlib.error):
        pass
    raise ValueError("the segment's record is damaged")


def _nrrd_keys(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        if file.read(4) != b"NRRD":
            return {}
        lines = [line.decode(errors="replace").rstrip() for line in takewhile(bytes.strip, file)]
    pairs = (line.split(":=", 1) for line in lines if ":=" in line)
    return {key: value.replace("\\\\", "\\") for key, value in pairs}


def _segments(keys: Mapping[str, str], layer: int) -> Iterator[tuple[int, str]]:
    """The label of each in the layer, and the key of its tags."""
    for name in takewhile(lambda name: f"{name}_ID" in keys, (f"Segment{n}" for n in count())):
        if int(keys.get(f"{name}_Layer", 0)) == layer:
            yield int(keys.get(f"{name}_LabelValue", 1)), f"{name}_Tags"


def _header_keys(image: Any) -> dict[str, str]:
    keys = image.GetMetaDataKeys() if hasattr(image, "GetMetaDataKeys") else ()
    return {key: image.GetMetaData(key) for key in keys}


class Record:
    """Which voxels of each label were drawn, generated and corrected. It never changes."""

    def __init__(self, text: str) -> None:
        """From the text of a record, a report or a segment's tag, of any release."""
        with opened({None: text}) as handle:
            self.json = _text(handle)

    @classmethod
    def from_library(cls, text: str) -> Record:
        record = cls.__new__(cls)
        record.json = text
        return record

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.json == other.json

    def __hash__(self) -> int:
        return hash(self.json)

    @classmethod
    def load(cls, path: str | os.PathLike[str], layer: int = 0) -> Record:
        """That of one layer of a labels' file: from its segments' tags, its header, or beside it.

        The path may also be that of a record or a report.
        """
        path, beside = Path(path), Path(f"{os.fspath(path)}{_ENDING}")
        keys = _nrrd_keys(path) if path.exists() or not beside.exists() else {}
        tags: dict[int | None, str] = {
            label: tag[len(TAG) + 1 :]
            for label, key in _segments(keys, layer)
            for tag in keys.get(key, "").split("|")
            if tag.startswith(f"{TAG}:")
        }
        if tags:
            with opened(tags) as handle:
                return cls.from_library(_text(handle))
        own_file = path if path.suffix.lower() == ".json" else beside
        if _HEADER_KEY not in keys and not own_file.exists():
            raise FileNotFoundError(f"{path} has no record of a fill, in it or beside it")
        with opened({None: keys.get(_HEADER_KEY) or own_file.read_text("utf-8")}) as handle:
            return cls.from_library(_text(handle, _library.Structure(layer, 0)))

    def save(self, labels_path: str | os.PathLike[str]) -> None:
        """Beside the labels' file, where the program looks for it."""
        Path(f"{os.fspath(labels_path)}{_ENDING}").write_text(self.json, "ascii")

    def tag(self, label: int) -> str:
        """One label's part, as a line that 3D Slicer can keep with its segment."""
        return self.tags([label])[label]

    def tags(self, labels: Iterable[int]) -> dict[int, str]:
        with opened({None: self.json}) as handle:
            return {n: _tagged(_text(handle, _library.Structure(0, n))) for n in labels}

    @cached_property
    def _options(self) -> dict:
        return json.loads(self.json)["options"]

    @property
    def is_extended(self) -> bool:
        return bool(self._options.get("extend"))

    @property
    def joined(self) -> list[int]:
        """The labels whose gaps were all to be filled."""
        return [each["label"] for each in self._options.get("join", [])]

    def compare(
        self, labels: Any, affine: Any = None, label: int | None = None
    ) -> dict[int, Edits]:
        """What was done to each filled label since. It fills nothing.

        With `label`, this is one structure's record, and that is its value now.
        """
        source, text = voxels_of(labels), c.c_char_p()
        voxels = readable(source.array, "labels")
        with opened({label: self.json}, source, affine) as handle, kept_context(0) as context:
            call("record_compare", context, handle, 0, view(voxels), text)
            found = json.loads(text.value or b"")["labels"]
        is_array = source.affine is None
        return {each["label"]: Edits.from_json(each["edits"], is_array) for each in found}

    def amended(self, labels: Any) -> Record:
        """For a result that a program has changed: what was not drawn counts as generated."""
        voxels = readable(voxels_of(labels).array, "labels")
        with opened({None: self.json}) as handle, kept_context(0) as context:
            call("record_amend", context, handle, 0, view(voxels))
            return self.from_library(_text(handle))


def carries_record(image: Any) -> bool:
    """A SimpleITK image keeps the header of its file, with the record that was in it."""
    return any(key == _HEADER_KEY or TAG in value for key, value in _header_keys(image).items())


def replace_record(image: Any, record: Record) -> None:
    image.SetMetaData(_HEADER_KEY, record.json)
    keys = _header_keys(image)
    for label, key in _segments(keys, 0):
        others = [tag for tag in keys.get(key, "").split("|") if tag and not tag.startswith(TAG)]
        image.SetMetaData(key, "|".join([*others, f"{TAG}:{record.tag(label)}", ""]))
