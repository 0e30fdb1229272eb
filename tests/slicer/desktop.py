"""Stand-ins for the parts of desktop Slicer that no wheel has. The widgets are real Qt's."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import slicer
from editing import Editor
from PySide6 import QtCore, QtGui, QtWidgets

application = QtWidgets.QApplication([])
registered = []
after_startup = []


def load(name, path):
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class ScriptedEffect:
    """As qSlicerSegmentEditorScriptedEffect, it names the class after the file."""

    def __init__(self, parent):
        self.frame = QtWidgets.QFrame()
        QtWidgets.QVBoxLayout(self.frame)

    def setPythonSource(self, source):
        path = Path(source)
        self.instance = getattr(load(path.parent.name, path), f"{path.stem}Effect")(self)

    def self(self):
        return self.instance

    def addOptionsWidget(self, widget):
        self.frame.layout().addWidget(widget)

    def __getattr__(self, name):
        return getattr(self.__dict__["editor"], name)


class AbstractEffect:
    def __init__(self, scriptedEffect):
        self.scriptedEffect = scriptedEffect

    def register(self):
        registered.append(self)


class ScriptedModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        """Slicer's adds buttons for developers."""


class qMRMLSegmentEditorWidget(QtWidgets.QWidget):
    """Holds a clone of the registered effect, and shows its panel while it is active."""

    def __init__(self, editor: Editor):
        super().__init__()
        self.host = registered[-1].clone()
        self.host.editor = editor
        self.effect = self.host.self()
        self.effect.setupOptionsFrame()
        QtWidgets.QVBoxLayout(self).addWidget(self.host.frame)
        self.layout().addStretch()
        self.set_active(True)
        self.resize(400, 0)
        self.show()
        self.activateWindow()

    def set_active(self, active):
        self.host.frame.setVisible(active)
        self.effect.activate() if active else self.effect.deactivate()


def add_module(name, **members):
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)


def add_folder(folder, at_startup=True):
    """What Slicer does with a folder of scripted modules."""
    sys.path.insert(0, str(folder))
    slicer.util.mainWindow = lambda: None if at_startup else QtWidgets.QMainWindow()
    for path in Path(folder).glob("*.py"):
        getattr(load(path.stem, path), path.stem)(SimpleNamespace())


status_bar = []
add_module(
    "qt",
    **{n: getattr(m, n) for m in (QtCore, QtGui, QtWidgets) for n in dir(m) if n.startswith("Q")},
)
add_module(
    "qSlicerSegmentationsEditorEffectsPythonQt", qSlicerSegmentEditorScriptedEffect=ScriptedEffect
)
add_module("SegmentEditorEffects", AbstractScriptedSegmentEditorEffect=AbstractEffect)
add_module(
    "slicer.ScriptedLoadableModule",
    ScriptedLoadableModule=ScriptedModule,
    ScriptedLoadableModuleWidget=ScriptedModuleWidget,
)
slicer.app = SimpleNamespace(connect=lambda signal, slot: after_startup.append(slot))
slicer.util.showStatusMessage = lambda message, duration: status_bar.append(message)
