"""The status line: the library's notes in the Segment Editor's terms."""

from collections.abc import Iterator

_MOST_NOTES = 4
_ALIGN = "click the warning button beside the Segmentation selector to align the views, and redraw"

FORGOTTEN = "it or its grid has changed too much to tell filled slices; they now count as drawn"
PROTECTED = "filled voxels outside the editable area were left as they are (see Masking)"
OTHER_AXIS = "it is filled across another axis; set Axis to Automatic, or clear its filled slices"


def reword(entry: dict, names: dict[int, str]) -> Iterator[str]:
    """A label's notes. `names` holds the segments; any other label is the area not editable."""
    for note, cause in zip(entry["notes"], entry["causes"]):
        code, what = cause["code"], cause.get("what")
        if code == "tilted-planes":
            yield f"{what}; {_ALIGN}"
        elif code == "blocked" and (name := names.get(cause["blocked_by"])):
            yield f"{what}: {name} is in the way; under Masking, allow overlap"
        elif code == "blocked":
            yield f"{what}: that is outside the editable area (see Masking)"
        elif code not in ("declined", "tilted"):  # a gap that was kept; its planes have a note
            yield note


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
