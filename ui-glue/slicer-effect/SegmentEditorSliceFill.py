"""The hidden Slicer module that registers the effect."""

from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule


class SegmentEditorSliceFill(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "SliceFill"
        parent.categories = ["Segmentation"]
        parent.dependencies = ["Segmentations"]
        parent.contributors = []
        parent.hidden = True
        parent.helpText = "Adds the SliceFill effect to the Segment Editor."
        parent.acknowledgementText = ""
        # At startup, modules are made before the window; a dropped folder comes after it.
        if slicer.util.mainWindow():
            self.register_effect()
        else:
            slicer.app.connect("startupCompleted()", self.register_effect)

    def register_effect(self) -> None:
        import qSlicerSegmentationsEditorEffectsPythonQt as effects

        source = Path(__file__).parent / "SegmentEditorSliceFillLib" / "SliceFill.py"
        effect = effects.qSlicerSegmentEditorScriptedEffect(None)
        effect.setPythonSource(source.as_posix())
        effect.self().register()
