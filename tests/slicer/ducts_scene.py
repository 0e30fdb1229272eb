"""A real Slicer scene with a CT of a blocked duct, for a model that segments by brightness."""

from functools import partial

import numpy as np
import pytest
import slicer
from denser_support import write_model
from editing import Editor
from tree_support import blocked_abdomen

import slicefill

SCAN, LIVER = blocked_abdomen()
COS, SIN = np.cos(0.4), np.sin(0.4)
TO_RAS = np.array([[-COS, SIN, 0, 30], [-SIN, -COS, 0, 50], [0, 0, 4, -100], [0, 0, 0, 1]])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("ducts") / "model")


@pytest.fixture
def editor(model, monkeypatch):
    monkeypatch.setattr(slicefill, "ducts", partial(slicefill.ducts, model=model))
    editor = Editor(SCAN, TO_RAS)
    editor.volume.SetName("<b>CT</b>")
    editor.add("Liver", LIVER)
    # In the application, the Markups module does this.
    editor.scene.RegisterNodeClass(slicer.vtkMRMLMarkupsFiducialDisplayNode())
    editor.view = editor.add_node(slicer.vtkMRMLSliceNode())
    editor.layers = editor.add_node(slicer.vtkMRMLSliceCompositeNode())
    editor.camera = editor.add_node(slicer.vtkMRMLCameraNode())
    return editor


def view_centre(editor) -> np.ndarray:
    return slicer.util.arrayFromVTKMatrix(editor.view.GetSliceToRAS())[:3, 3]


def ras_of(index) -> np.ndarray:
    return (TO_RAS @ [*index[::-1], 1])[:3]
