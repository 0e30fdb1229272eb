"""The status line: the library's notes in the Segment Editor's terms."""

import re
from collections.abc import Iterator

_MOST_NOTES = 4
_BLOCKED = re.compile(r"label (\d+) is in the way.*")
_TILTED = re.compile(r"align the view with the grid.*")
_ALIGN = "click the warning button beside the Segmentation selector to align the views, and redraw"

FORGOTTEN = "it or its grid has changed too much to tell filled slices; they now count as drawn"
PROTECTED = "filled voxels outside the editable area were left as they are (see Masking)"
OTHER_AXIS = "it is filled across another axis; set Axis to Automatic, or clear its filled slices"


def reword(notes: list[str], names: dict[int, str]) -> Iterator[str]:
    """`names` holds the segments by label; any other label is the area that is not editable."""

    def blocked(match: re.Match) -> str:
        if (name := names.get(int(match[1]))) is None:
            return "that is outside the editable area (see Masking)"
        return f"{name} is in the way; under Masking, allow overlap"

    for note in notes:
        if not note.endswith(("the caller left it out", "the contours are tilted")):
            yield _BLOCKED.sub(blocked, _TILTED.sub(_ALIGN, note))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def summary(verb: str, slices: int, names: list[str], notes: list[str], otherwise: str) -> str:
    headline = otherwise
    if slices and names:
        subject = names[0] if len(names) == 1 else counted(len(names), "segment")
        headline = f"{verb} {counted(slices, 'slice')} of {subject}."
    elif names:
        headline = f"Updated {counted(len(names), 'segment')}."
    elif notes:
        headline = "Nothing was cleared." if verb == "Cleared" else "Nothing was filled."
    more = len(notes) - _MOST_NOTES
    rest = [f"and {counted(more, 'more note')}"] if more > 0 else []
    return "\n".join([headline, *notes[:_MOST_NOTES], *rest])
