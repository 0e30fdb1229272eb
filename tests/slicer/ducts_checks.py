"""Drives the duct module's panel with the mouse. test_panel.py runs this under Xvfb."""

import desktop
import pytest
import shiboken6
import slicer
from conftest import EFFECT
from ducts_scene import SCAN, TO_RAS, editor, model, ras_of, view_centre  # noqa: F401
from numpy.testing import assert_allclose
from panel_checks import click, wait_until
from PySide6.QtWidgets import QVBoxLayout, QWidget
from tree_support import REACH, STONE_AT, STRICTURE_AT

# ruff: noqa: F811


@pytest.fixture
def panel(editor, monkeypatch):
    monkeypatch.setattr(slicer, "mrmlScene", editor.scene, raising=False)
    window = QWidget()
    QVBoxLayout(window)
    module = desktop.load("SliceFillDucts", EFFECT / "SliceFillDucts.py")
    widget = module.SliceFillDuctsWidget(window)
    widget.setup()
    widget.enter()
    window.resize(420, 560)
    window.show()
    yield widget.panel
    widget.exit()
    widget.cleanup()
    shiboken6.delete(window)


def test_a_click_finds_the_tree_and_next_steps_through_its_findings(editor, panel):
    panel.liver.box.setCurrentIndex(1)
    assert not panel.next.isEnabled()
    click(panel.find)
    wait_until(panel.findings.count)
    assert not panel.progress.isVisible() and "Found: Open duct" in panel.status.text()
    wait_until(lambda: panel.status.height() >= panel.status.heightForWidth(panel.status.width()))
    visited = {}
    while panel.next.isEnabled():
        click(panel.next)
        visited[panel.findings.currentItem().text()] = view_centre(editor)
    assert len(visited) == panel.findings.count()
    for name, at in ("Stone", STONE_AT), ("Interruption", STRICTURE_AT):
        (place,) = (place for text, place in visited.items() if f". {name}, slice " in text)
        assert_allclose(place, ras_of(at), atol=REACH)
    click(panel.previous)
    assert_allclose(view_centre(editor), list(visited.values())[-2])


def test_the_lists_follow_the_scene_and_keep_their_choice(editor, panel):
    other = editor.add_volume(SCAN, TO_RAS)
    other.SetName(editor.volume.GetName())
    wait_until(lambda: panel.scan.box.count() == 2)
    panel.scan.box.setCurrentIndex(1)
    other.SetName("Second")
    wait_until(lambda: panel.scan.box.currentText() == "Second")
    assert panel.scan.chosen.node_id == other.GetID()
    editor.scene.Clear()
    wait_until(lambda: not panel.find.isEnabled())
    assert panel.liver.box.currentText() == "Find it"
