"""A real napari window with the plugin docked in it, and what a user does there."""

import time
from pathlib import Path

import napari
import npe2
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import slicefill_napari


def open_window():
    """An installed plugin must be found by napari itself."""
    viewer, plugins = napari.Viewer(), npe2.PluginManager.instance()
    manifest = Path(slicefill_napari.__file__).with_name("napari.yaml")
    if "site-packages" not in manifest.parts and "slicefill" not in plugins:
        plugins.register(npe2.PluginManifest.from_file(manifest))
    _, panel = viewer.window.add_plugin_dock_widget("slicefill", "Interpolate")
    wait_until(panel.isVisible)
    return viewer, panel


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        QTest.qWait(2)
        time.sleep(0.002)  # qWait holds the GIL


def click(button):
    assert button.isVisible() and button.isEnabled()
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


def press(panel, button="interpolate"):
    """Returns the status line when the work is over."""
    click(getattr(panel, button))
    wait_until(lambda: not panel.controller.job)
    return panel.status.text()


def findings(panel):
    return [panel.findings.item(row).text() for row in range(panel.findings.count())]


def click_finding(panel, words):
    (item,) = panel.findings.findItems(words, Qt.MatchFlag.MatchContains)
    panel.findings.scrollToItem(item)
    place = panel.findings.visualItemRect(item).center()
    QTest.mouseClick(panel.findings.viewport(), Qt.MouseButton.LeftButton, pos=place)
