from dataclasses import dataclass

from . import _library
from ._calls import kept_context


@dataclass(frozen=True)
class Device:
    name: str  # as `fill` takes it
    usable: bool
    description: str  # what was found, or why it cannot be used


def devices() -> list[Device]:
    """Where networks can run. This starts and checks the GPU, so later fills find it ready."""
    found: list[Device] = []
    entry = _library.Device()
    with kept_context(0) as context:
        while _library.library().slicefill_device_at(context, len(found), entry):
            description = entry.description.decode(errors="replace")
            found.append(Device(entry.name.decode(), bool(entry.usable), description))
    return found
