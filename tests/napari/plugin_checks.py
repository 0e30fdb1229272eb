"""Drives the plugin in napari's own window. test_plugin.py runs this under Xvfb."""

import gc
import sys
import threading

import dask.array
import numpy as np
import pytest
import tifffile
import zarr
from napari.components import ViewerModel
from napari.layers._layer_actions import _duplicate_layer
from qtpy import QtWidgets
from qtpy.QtTest import QTest
from shapes import two_balls
from window import click, click_finding, findings, open_window, press, wait_until

import slicefill
from slicefill_napari import controller, memory

SHAPE = (24, 48, 56)
K, J, I = np.indices(SHAPE)  # noqa: E741
DRAWN, ALL = [3, 7, 11, 15, 19], list(range(3, 20))


def discs(slices, row=24, column=28, radius=8):
    disc = np.isin(K, slices) & (np.hypot(J - row, I - column) <= radius + K / 8)
    return disc.astype(np.uint8)


def occupied(voxels):
    return np.unique(np.nonzero(voxels)[0]).tolist()


IMAGE = (60 + 100 * discs(ALL) + np.random.default_rng(0).normal(0, 10, SHAPE)).astype(np.uint8)
APART = two_balls()
FILLED = slicefill.fill(discs(DRAWN), IMAGE)


@pytest.fixture(scope="module")
def window():
    viewer, panel = open_window()
    yield viewer, panel
    viewer.close()


@pytest.fixture
def viewer(window, monkeypatch):
    raised = []
    monkeypatch.setattr(sys, "excepthook", lambda _kind, error, _trace: raised.append(error))
    viewer, panel = window
    yield viewer
    panel.controller.cancel()
    viewer.layers.clear()
    panel.method.setCurrentIndex(0)
    panel.join.clear()
    panel.exclude.clear()
    panel.only_selected.setChecked(False)
    panel.extend.setChecked(False)
    assert not raised


@pytest.fixture
def panel(window, viewer):
    return window[1]


@pytest.fixture
def layer(viewer):
    viewer.add_image(IMAGE)
    return viewer.add_labels(discs(DRAWN))


def brush(layer, index, label=1, size=29):
    layer.brush_size = size
    layer.paint((index, 24, 28), label)


def test_one_click_gives_the_voxels_of_the_library_as_one_undo_step(layer, panel):
    assert press(panel) == "Filled 12 slices of label 1."
    assert np.array_equal(layer.data, FILLED)
    assert "nothing has changed" in press(panel)
    layer.undo()
    assert np.array_equal(layer.data, discs(DRAWN))
    layer.redo()
    assert press(panel, "clear") == "Cleared 12 slices of label 1."
    assert np.array_equal(layer.data, discs(DRAWN))


def test_the_filled_slice_appears_on_the_screen(viewer, layer, panel):
    def coloured():
        picture = viewer.screenshot(flash=False)
        return (picture[..., 0] != picture[..., 2]).mean()

    viewer.dims.set_point(0, 9)
    assert not coloured()
    press(panel)
    assert coloured() > 0.01


def test_a_correction_is_kept_and_only_its_gap_is_redone(layer, panel):
    press(panel)
    brush(layer, 9)
    corrected = layer.data.copy()
    assert press(panel) == "Filled 2 slices of label 1."
    assert occupied(layer.data != corrected) == [8, 10]
    press(panel, "clear")
    assert occupied(layer.data) == sorted([*DRAWN, 9])
    assert np.array_equal(layer.data[9], corrected[9])


def test_a_fill_that_was_undone_is_not_taken_for_an_erasure(viewer, layer, panel):
    press(panel)
    layer.undo()
    viewer.add_labels(layer.data.copy(), metadata=dict(layer.metadata))
    assert press(panel) == "Filled 12 slices of label 1."
    viewer.layers.pop()
    brush(layer, 21, size=21)
    assert press(panel) == "Filled 13 slices of label 1."


@pytest.mark.parametrize("event", ["locked", "many strokes"])
def test_drawn_slices_are_remembered_when_undo_has_forgotten_the_fill(layer, panel, event):
    press(panel)
    if event == "locked":
        layer.editable = False
        layer.editable = True
    for stroke in range(110 * (event != "locked")):
        brush(layer, 0, 2 * (1 - stroke % 2), 1)
    press(panel, "clear")
    assert np.array_equal(layer.data, discs(DRAWN))


def test_an_erased_slice_stays_empty_until_it_is_asked_for(layer, panel):
    press(panel)
    assert not panel.fill_erased.isVisible()
    brush(layer, 9, label=0, size=41)
    press(panel)
    assert not layer.data[9].any()
    click_finding(panel, "label 1, slice 9: you erased it")
    press(panel, "fill_erased")
    assert np.array_equal(layer.data, FILLED)


def test_a_finding_leads_to_its_place_and_its_remedy_works(viewer, panel):
    layer = viewer.add_labels(5 * APART, scale=(2.5, 1, 1), units=["mm"] * 3)
    viewer.dims.set_point(0, 0)
    panel.method.setCurrentText("smooth")
    assert press(panel) == "Nothing was filled."
    click_finding(panel, "label 5, slices 7 to 16 (17.5 to 40 mm): not filled")
    assert layer.selected_label == 5 and 17.5 <= viewer.dims.point[0] <= 40
    assert any(line.endswith("enter 5 under Join") for line in findings(panel))
    QTest.keyClicks(panel.join, "five")
    assert press(panel).startswith("Join takes label numbers")
    panel.join.setText("5")
    assert press(panel) == "Filled 10 slices of label 5."


def test_the_ends_are_extended_and_cleared(viewer, panel):
    viewer.add_image(IMAGE)
    layer = viewer.add_labels(discs([7, 11, 15]))
    panel.extend.setChecked(True)
    press(panel)
    assert np.array_equal(layer.data, slicefill.fill(discs([7, 11, 15]), IMAGE, extend=True))
    assert layer.data[6].any() and layer.data[16].any()
    press(panel, "clear")
    assert np.array_equal(layer.data, discs([7, 11, 15]))


def test_labels_are_left_alone_or_filled_alone(viewer, panel):
    layer = viewer.add_labels(
        discs(DRAWN) + 2 * discs([2, 6], 8, 8, 4) + 3 * discs([7, 9], 8, 48, 4)
    )
    QTest.keyClicks(panel.exclude, "1, 3")
    assert press(panel) == "Filled 3 slices of label 2."
    panel.exclude.clear()
    panel.only_selected.setChecked(True)
    layer.selected_label = 3
    assert press(panel) == "Filled 1 slice of label 3."
    panel.only_selected.setChecked(False)
    assert press(panel, "clear") == "Cleared 4 slices of 2 labels."


def test_the_next_slice_is_in_the_doubtful_gap_also_after_a_refresh_elsewhere(viewer, panel):
    layer = viewer.add_labels(discs([1, 3, 5, 7, 9]) | discs([19], 20, 34, 14))
    panel.join.setText("1")
    for _ in range(2):
        press(panel)
        viewer.dims.set_point(0, 0)
        click(panel.next_slice)
        assert 11 <= viewer.dims.point[0] <= 17
        brush(layer, 2, size=19)


def test_the_next_slice_turns_the_view_to_the_drawn_axis(viewer, panel):
    viewer.add_labels(np.moveaxis(discs(DRAWN), 0, 2).copy())
    press(panel)
    click(panel.next_slice)
    assert viewer.dims.not_displayed == (2,)
    assert viewer.dims.point[2] in set(ALL) - set(DRAWN)
    viewer.dims.order = (0, 1, 2)


def test_a_colour_image_is_seen_in_grey(viewer, panel):
    colour = np.stack([0 * IMAGE, IMAGE // 2, IMAGE], axis=-1)
    viewer.add_image(colour, rgb=True)
    layer = viewer.add_labels(discs(DRAWN))
    press(panel)
    assert np.array_equal(layer.data, slicefill.fill(discs(DRAWN), colour.mean(-1, np.float32)))
    assert not np.array_equal(layer.data, slicefill.fill(discs(DRAWN)))


@pytest.mark.parametrize(("axis", "labels_have_it"), [(0, False), (0, True), (1, True)])
def test_the_channel_that_is_shown_is_used(viewer, panel, axis, labels_have_it):
    viewer.add_image(np.stack([IMAGE[::-1, ::-1], IMAGE], axis))
    drawn = np.stack([discs([2, 6]), discs(DRAWN)], axis) if labels_have_it else discs(DRAWN)
    layer = viewer.add_labels(drawn)
    viewer.dims.set_point(axis, 1)
    press(panel)
    expected = np.stack([discs([2, 6]), FILLED], axis) if labels_have_it else FILLED
    assert np.array_equal(layer.data, expected)


def test_coarse_labels_take_the_level_of_a_zarr_pyramid_that_fits_them(viewer, panel, tmp_path):
    fine = np.zeros((24, 96, 112), np.uint8)
    levels = [
        zarr.create_array(tmp_path / f"{n}.zarr", data=level)
        for n, level in enumerate((fine, IMAGE))
    ]
    viewer.add_image(levels, multiscale=True, scale=(1, 0.5, 0.5))
    layer = viewer.add_labels(discs(DRAWN))
    press(panel)
    assert np.array_equal(layer.data, FILLED)


def test_labels_in_a_zarr_array_are_filled_and_undone_in_place(viewer, panel, tmp_path):
    viewer.add_image(IMAGE)
    layer = viewer.add_labels(zarr.create_array(tmp_path / "labels.zarr", data=discs(DRAWN)))
    press(panel)
    assert np.array_equal(zarr.open(tmp_path / "labels.zarr")[:], FILLED)
    layer.undo()
    assert np.array_equal(zarr.open(tmp_path / "labels.zarr")[:], discs(DRAWN))


def test_labels_that_are_opened_read_only_become_a_copy(viewer, panel, tmp_path):
    zarr.create_array(tmp_path / "labels.zarr", data=discs(DRAWN))
    viewer.add_image(dask.array.from_array(IMAGE, chunks=(1, -1, -1)))
    (layer,) = viewer.open(tmp_path / "labels.zarr", plugin="napari", layer_type="labels")
    assert "a copy in memory" in press(panel)
    assert np.array_equal(layer.data, FILLED)
    layer.undo()
    assert np.array_equal(layer.data, discs(DRAWN))


def test_a_saved_tiff_is_corrected_and_refilled_another_day(
    viewer, layer, panel, tmp_path, monkeypatch
):
    path = tmp_path / "cells.tif"
    monkeypatch.setattr(QtWidgets.QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    press(panel)
    assert press(panel, "save") == f"Saved {path}, and its record."
    assert np.array_equal(tifffile.imread(path), FILLED)
    viewer.layers.remove(layer)
    (later,) = viewer.open(path, plugin="napari")
    brush(later, 9)
    assert press(panel) == "Filled 2 slices of label 1."
    viewer.layers.remove(later)
    path.with_name("cells.tif.slicefill.json").write_text("{")
    viewer.open(path, plugin="napari")
    assert "cannot be read" in press(panel)


@pytest.fixture
def saved(viewer, panel, tmp_path):
    """A filled TIFF with its record."""
    viewer.add_labels(discs(DRAWN))
    press(panel)
    panel.controller.save(viewer.layers.pop(), str(tmp_path / "cells.tif"))
    return tmp_path / "cells.tif"


def duplicate(viewer, layer):
    viewer.layers.selection.active = layer
    _duplicate_layer(viewer.layers)
    return viewer.layers[-1]


def test_saving_without_a_record_removes_the_old_one(viewer, panel, saved):
    (earlier,) = viewer.open(saved, plugin="napari")
    viewer.add_labels(tifffile.imread(saved))
    panel.controller.save(viewer.layers.pop(), str(saved))
    assert list(saved.parent.iterdir()) == [saved]
    assert press(panel, "clear") == "Cleared 12 slices of label 1."
    viewer.layers.remove(earlier)
    viewer.open(saved, plugin="napari")
    assert press(panel, "clear") == "Nothing was cleared."


def test_a_duplicate_made_before_the_plugin_is_opened_has_the_record(saved):
    plain = ViewerModel()
    (opened,) = plain.open(saved, plugin="napari")
    copy = duplicate(plain, duplicate(plain, opened))
    assert memory.memory_of(copy).record(memory.WHOLE) == slicefill.Record.load(saved)


def test_a_duplicate_keeps_the_record_when_its_original_is_deleted(viewer, panel, saved):
    copy = duplicate(viewer, *viewer.open(saved, plugin="napari"))
    del viewer.layers[0]
    gc.collect()
    press(panel, "clear")
    assert np.array_equal(copy.data, discs(DRAWN))


def test_a_duplicate_does_not_take_the_saved_record_of_an_undone_fill(viewer, panel, tmp_path):
    path = tmp_path / "cells.tif"
    tifffile.imwrite(path, discs(DRAWN).astype(np.uint32))
    (opened,) = viewer.open(path, plugin="napari")
    press(panel)
    panel.controller.save(opened, str(path))
    opened.undo()
    assert memory.memory_of(duplicate(viewer, opened)).record(memory.WHOLE) is None


def test_doing_nothing_is_never_silent(viewer, panel):
    assert press(panel).startswith("Add a Labels layer")
    viewer.add_labels(discs(DRAWN)[3], name="Flat")
    assert press(panel) == "Flat is one slice. Filling needs a stack."
    layer = viewer.add_labels(discs([]))
    assert press(panel) == "Nothing was filled." and "nothing is drawn" in findings(panel)[0]
    brush(layer, 4)
    press(panel)
    assert "label 1: it needs two slices, and only one is drawn" in findings(panel)
    viewer.add_image(IMAGE, name="Elsewhere", translate=(0, 500, 0))
    assert press(panel).startswith("Elsewhere does not lie under the labels")


@pytest.fixture
def paused(layer, panel, monkeypatch):
    """A fill that waits inside the library, and the events that release it and that it sets."""
    inside, release, stopped = (threading.Event() for _ in range(3))
    fill_stack = controller.fill_stack

    def slowly(*arguments, progress, **options):
        def wait(_done):
            inside.set()
            assert threading.current_thread() is not threading.main_thread() and release.wait(60)
            return progress(0.4)

        try:
            return fill_stack(*arguments, progress=wait, **options)
        except slicefill.Cancelled:
            stopped.set()
            raise

    monkeypatch.setattr(controller, "fill_stack", slowly)
    brush(layer, 21, size=21)
    click(panel.interpolate)
    wait_until(inside.is_set)

    def finish():
        release.set()
        wait_until(lambda: not panel.controller.job)
        return panel.status.text()

    return finish, stopped


def test_cancel_stops_the_library_and_changes_nothing(layer, panel, paused):
    finish, stopped = paused
    click(panel.cancel)
    assert finish().startswith("Cancelled") and stopped.wait(60)
    assert occupied(layer.data) == [*DRAWN, 21]


def test_a_stroke_made_during_a_fill_is_kept(layer, paused):
    brush(layer, 9, size=15)
    stroke = layer.data[9].copy()
    paused[0]()
    assert layer.data[5].any() and np.array_equal(layer.data[9], stroke)


def test_a_stroke_with_another_label_leaves_that_ones_erasure_alone(viewer, panel):
    layer = viewer.add_labels(discs(DRAWN) + 2 * discs(DRAWN, 8, 8, 4))
    press(panel)
    layer.data_setitem(np.nonzero(K == 9), 0)
    press(panel)
    click(panel.fill_erased)
    layer.selected_label = 2
    brush(layer, 0, label=2, size=3)
    wait_until(lambda: not panel.controller.job)
    assert np.unique(layer.data[9]).tolist() == [0, 1]


def test_a_stroke_at_another_time_point_does_not_move_the_fill_there(viewer, panel):
    layer = viewer.add_labels(np.stack([discs(DRAWN)] * 2))
    viewer.dims.set_point(0, 0)
    click(panel.interpolate)
    viewer.dims.set_point(0, 1)
    layer.paint((1, 3, 24, 28), 2)
    wait_until(lambda: not panel.controller.job)
    assert [occupied(frame) for frame in layer.data] == [ALL, DRAWN]


def test_undo_during_a_fill_cancels_it_and_keeps_redo(layer, paused):
    layer.undo()
    assert paused[0]().startswith("Cancelled")
    layer.redo()
    assert occupied(layer.data) == [*DRAWN, 21]


def test_removing_the_layer_during_a_fill(viewer, layer, paused):
    viewer.layers.remove(layer)
    assert "nothing was changed" in paused[0]()
    assert occupied(layer.data) == [*DRAWN, 21]
