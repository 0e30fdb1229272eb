"""The Slicer module that finds the tree of ducts in a liver CT."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget


class SliceFillDucts(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "SliceFill Ducts"
        parent.categories = ["Segmentation"]
        parent.dependencies = ["Markups", "Segmentations"]
        parent.contributors = []
        parent.helpText = (
            "Finds the bile ducts in a CT of the liver with thick slices, and lists stones and "
            "interruptions. Pick the CT, and click Find the tree. This is not a medical device."
        )
        parent.acknowledgementText = ""


class SliceFillDuctsWidget(ScriptedLoadableModuleWidget):
    """Slicer finds it by its name."""

    def setup(self) -> None:
        from slicefill_ducts.panel import Panel  # the library is loaded only once it is wanted

        super().setup()
        self.panel = Panel(slicer.mrmlScene)
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self.panel.set_shown(True)

    def exit(self) -> None:
        self.panel.set_shown(False)

    def cleanup(self) -> None:
        self.panel.close()
