"""The effect's settings. They are parameters of the editor's node, so a scene saves them."""

from typing import Any

import slicefill

THIS_SEGMENT = "This segment"
WORLD_AXES = {"Axial": 2, "Coronal": 1, "Sagittal": 0}  # the view's normal: 0, 1, 2 for R, A, S

# The first choice is the default.
CHOICES = {
    "Segments": ("All visible", THIS_SEGMENT),
    "Method": slicefill.METHODS,
    "Axis": ("Automatic", *WORLD_AXES),
    "Device": ("auto", "cpu"),
}


def read_settings(editor_node: Any) -> dict[str, str]:
    return {
        name: (editor_node and editor_node.GetAttribute(f"SliceFill.{name}")) or choices[0]
        for name, choices in CHOICES.items()
    }
