"""Drives the panel with the mouse and keyboard. test_panel.py runs this under Xvfb."""

import threading
import time

import desktop
import numpy as np
import pytest
import shiboken6
from conftest import EFFECT
from editing import Editor, discs, occupied
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from shapes import two_balls
from slicefill_effect import filling, gpu_setup

import slicefill

DRAWN, ALL = [3, 7, 11], list(range(3, 12))
NAME = "<b>Liver</b>"


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        QTest.qWait(5)


def click(button):
    assert button.isVisible() and button.isEnabled()
    QTest.mouseClick(button, Qt.LeftButton)


def colours(panel):
    """The strip's colour for each slice, as it is on the screen."""
    picture = panel.strip.grab().toImage()
    columns = [int((index + 0.4) * picture.width() / len(ALL)) for index in range(len(ALL))]
    return [picture.pixelColor(column, picture.height() - 3).name() for column in columns]


@pytest.fixture
def editor():
    editor = Editor()
    editor.add(NAME, discs(DRAWN))
    return editor


@pytest.fixture
def window(editor):
    desktop.add_folder(EFFECT, at_startup=False)
    window = desktop.qMRMLSegmentEditorWidget(editor)
    wait_until(lambda: window.effect.panel.caption.text() and window.isActiveWindow())
    yield window
    window.effect.cleanup()
    shiboken6.delete(window)  # or the garbage collector might, on the worker's thread


@pytest.fixture
def panel(window):
    return window.effect.panel


def test_the_effect_is_registered_once_startup_is_complete():
    desktop.registered.clear()
    desktop.add_folder(EFFECT)
    assert not desktop.registered
    desktop.after_startup.pop()()
    (effect,) = desktop.registered
    assert effect.scriptedEffect.name == "SliceFill"
    assert "Ctrl+I" in effect.helpText()


def test_interpolate_and_clear(editor, panel):
    drawn, empty, *_ = before = colours(panel)
    assert before == [drawn, *[empty] * 3] * 2 + [drawn] and drawn != empty
    assert not panel.next_slice.isEnabled()
    click(panel.interpolate)
    wait_until(panel.next_slice.isEnabled)
    assert occupied(editor.mask(NAME)) == ALL
    assert panel.status.text() == f"Filled 6 slices of {NAME}."
    assert panel.status.textFormat() == panel.caption.textFormat() == Qt.PlainText
    assert colours(panel)[::4] == [drawn] * 3 and empty not in colours(panel)
    click(panel.clear)
    wait_until(lambda: colours(panel) == before)
    assert np.array_equal(editor.mask(NAME), discs(DRAWN))


def test_next_slice_moves_the_view(editor, panel):
    view = editor.add_node(desktop.slicer.vtkMRMLSliceNode())
    click(panel.interpolate)
    wait_until(panel.next_slice.isEnabled)
    click(panel.next_slice)
    assert round(view.GetSliceOffset() / 2.5) in set(ALL) - set(DRAWN)


def test_the_shortcut_and_the_preview_work_while_another_effect_is_active(editor, window, panel):
    QTest.keyClick(panel.preview, Qt.Key_Space)
    window.set_active(False)
    editor.paint(NAME, discs([13]))
    wait_until(lambda: f"Would fill 7 slices of {NAME}." in "".join(desktop.status_bar))
    QTest.keyClick(window, Qt.Key_I, Qt.ControlModifier)
    wait_until(lambda: f"Filled 7 slices of {NAME}." in "".join(desktop.status_bar))
    assert occupied(editor.mask(NAME)) == [*ALL, 12, 13]


def test_each_use_of_the_shortcut_shows_progress_and_its_result(editor, window):
    window.set_active(False)
    for _ in range(2):
        desktop.status_bar.clear()
        QTest.keyClick(window, Qt.Key_I, Qt.ControlModifier)
        wait_until(lambda: f"Filled 6 slices of {NAME}." in "".join(desktop.status_bar))
        assert desktop.status_bar[0].startswith("SliceFill is working")
        editor.logic.Undo()


def test_the_preview_is_shown_only_while_the_editor_is(editor, window, panel):
    def previews():
        return editor.scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") - 1

    QTest.keyClick(panel.preview, Qt.Key_Space)
    wait_until(previews)
    window.hide()
    wait_until(lambda: not previews())
    window.show()
    wait_until(previews)


def test_an_editor_that_is_deleted_without_notice_stops_previewing(editor):
    desktop.add_folder(EFFECT, at_startup=False)
    window = desktop.qMRMLSegmentEditorWidget(editor)
    panel = window.effect.panel
    QTest.keyClick(panel.preview, Qt.Key_Space)
    wait_until(lambda: panel.controller.preview.node)
    shiboken6.delete(window)
    assert editor.scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 1


def test_the_panel_asks_for_no_more_width_than_slicer_starts_with(editor, panel):
    editor.segmentation.GetSegment(NAME).SetName("Left_" * 40)
    click(panel.interpolate)
    wait_until(panel.next_slice.isEnabled)
    assert max(panel.widget.sizeHint().width(), panel.widget.minimumSizeHint().width()) < 400


def test_settings_go_to_the_scene_and_back(editor, window, panel):
    QTest.keyClicks(panel.choices["Method"], "sbi")
    assert editor.settings.GetAttribute("SliceFill.Method") == "sbi"
    editor.setParameter("Axis", "Coronal")
    window.effect.updateGUIFromMRML()
    assert panel.choices["Axis"].currentText() == "Coronal"


def test_only_devices_that_work_are_offered(monkeypatch, request):
    found = [slicefill.Device(name, name != "broken", "") for name in ("cpu", "broken", "cuda")]
    monkeypatch.setattr(slicefill, "devices", lambda: found)
    box = request.getfixturevalue("panel").choices["Device"]
    wait_until(lambda: box.count() > 2)
    assert [box.itemText(index) for index in range(box.count())] == ["auto", "cpu", "cuda"]


def test_the_window_stays_alive_during_long_work_which_can_be_cancelled(editor, panel, monkeypatch):
    stopped = threading.Event()

    def endless(work, progress):
        while not progress(0.4):
            time.sleep(0.002)
        stopped.set()

    monkeypatch.setattr(filling, "interpolate", endless)
    ticks, timer = [], QTimer(interval=5)
    timer.timeout.connect(lambda: ticks.append(panel.progress.value()))
    timer.start()
    click(panel.interpolate)
    wait_until(lambda: ticks.count(40) > 10)
    click(panel.cancel)
    assert stopped.wait(30)
    assert panel.status.text() == "Cancelled; nothing was changed."
    assert not panel.progress.isVisible()
    assert np.array_equal(editor.mask(NAME), discs(DRAWN))


def test_a_finding_is_clicked_and_its_remedy_is_ticked(editor, panel):
    editor.setParameter("Method", "smooth")
    editor.add("Cord", two_balls() > 0)
    editor.settings.SetSelectedSegmentID(NAME)
    click(panel.interpolate)
    wait_until(panel.notes.isVisible)
    wait_until(lambda: panel.notes.geometry().bottom() < panel.caption.geometry().top())
    (item,) = panel.notes.findItems("tick Join", Qt.MatchContains)
    panel.notes.scrollToItem(item)
    place = panel.notes.visualItemRect(item).center()
    QTest.mouseClick(panel.notes.viewport(), Qt.LeftButton, pos=place)
    wait_until(lambda: panel.caption.text().startswith("Cord"))
    QTest.keyClick(panel.join, Qt.Key_Space)
    click(panel.interpolate)
    wait_until(lambda: editor.mask("Cord")[15].any())
    editor.settings.SetSelectedSegmentID(NAME)
    wait_until(lambda: not panel.join.isChecked())


def test_the_button_for_erased_slices_is_there_only_while_there_are_some(editor, panel):
    click(panel.interpolate)
    wait_until(panel.next_slice.isEnabled)
    assert not panel.fill_erased.isVisible()
    editor.erase(NAME, discs([5], radius=99))
    wait_until(panel.fill_erased.isVisible)
    click(panel.fill_erased)
    wait_until(lambda: not panel.fill_erased.isVisible())
    assert occupied(editor.mask(NAME)) == ALL


def test_one_click_installs_what_the_gpu_lacks(monkeypatch, request):
    asked = []

    def pip_install(arguments):
        asked.append(arguments)
        if len(asked) == 1:
            raise OSError("no network")

    def devices():
        return [slicefill.Device("cpu", True, ""), slicefill.Device("cuda", len(asked) > 1, "H100")]

    monkeypatch.setattr(gpu_setup, "is_offered", lambda: True)
    monkeypatch.setattr(desktop.slicer.util, "pip_install", pip_install)
    monkeypatch.setattr(slicefill, "devices", devices)
    panel = request.getfixturevalue("panel")
    wait_until(panel.set_up_gpu.isVisible)
    click(panel.set_up_gpu)
    assert "could not be installed" in panel.status.text()
    click(panel.set_up_gpu)
    wait_until(lambda: panel.status.text() == "The GPU is ready: H100")
    assert asked[1][-len(slicefill.CUDA_REQUIREMENTS) :] == list(slicefill.CUDA_REQUIREMENTS)
    assert not panel.set_up_gpu.isVisible() and panel.choices["Device"].findText("cuda") >= 0
