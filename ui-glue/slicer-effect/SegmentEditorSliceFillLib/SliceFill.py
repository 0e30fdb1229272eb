"""What the Segment Editor calls. Slicer derives the class's name from this file's."""

from pathlib import Path
from typing import Any

import qSlicerSegmentationsEditorEffectsPythonQt as effects
import qt
from SegmentEditorEffects import AbstractScriptedSegmentEditorEffect
from slicefill_effect.panel import SHORTCUT, Panel


class SliceFillEffect(AbstractScriptedSegmentEditorEffect):
    def __init__(self, scriptedEffect: Any) -> None:
        scriptedEffect.name = "SliceFill"
        scriptedEffect.title = "SliceFill"
        scriptedEffect.perSegment = False
        scriptedEffect.showEffectCursorInSliceView = False
        super().__init__(scriptedEffect)
        self.panel: Any = None  # only the clones that an editor holds get one

    def clone(self) -> Any:
        effect = effects.qSlicerSegmentEditorScriptedEffect(None)
        effect.setPythonSource(Path(__file__).as_posix())
        return effect

    def icon(self) -> Any:
        return qt.QIcon(str(Path(__file__).with_name("slicefill.png")))

    def helpText(self) -> str:
        return (
            "<html>Fills the slices between the ones that you have drawn<br>."
            "<p>Draw every few slices with any effect, then click <b>Interpolate</b> or press "
            f"{SHORTCUT}. Correct a filled slice and interpolate again to improve the slices "
            "beside it. Drawn slices and other segments never change.</p></html>"
        )

    def setupOptionsFrame(self) -> None:
        self.panel = Panel(self.scriptedEffect)
        self.scriptedEffect.addOptionsWidget(self.panel.widget)

    def updateGUIFromMRML(self) -> None:
        if self.panel:
            self.panel.show_settings()

    def activate(self) -> None:
        self.panel.set_active(True)

    def deactivate(self) -> None:
        self.panel.set_active(False)

    def cleanup(self) -> None:
        if self.panel:
            self.panel.close()
            self.panel = None
