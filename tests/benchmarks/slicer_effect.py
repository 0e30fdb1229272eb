"""The Slicer effect's pull, fill and push, timed beside Slicer's own Fill between slices."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import slicer
import vtk

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "tests" / "slicer"), str(ROOT / "ui-glue" / "slicer-effect")]

from editing import Editor, Logic, occupied, oriented  # noqa: E402
from slicefill_effect.filling import interpolate  # noqa: E402
from slicefill_effect.grid import voxels_of  # noqa: E402
from slicefill_effect.pull import pull  # noqa: E402
from slicefill_effect.push import push  # noqa: E402

from slicefill_train.corpus import read_case  # noqa: E402


def fill_between_slices(editor):
    """The steps of the built-in effect's Initialize and Apply, without its preview node."""
    segmentation = editor.segmentation
    mode = segmentation.EXTENT_UNION_OF_EFFECTIVE_SEGMENTS
    box, merged = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
    visible = vtk.vtkStringArray()
    editor.node.GetDisplayNode().GetVisibleSegmentIDs(visible)
    geometry = segmentation.DetermineCommonLabelmapGeometry(mode, visible)
    slicer.vtkSegmentationConverter.DeserializeImageGeometry(geometry, box, False)
    whole = np.reshape(editor.sourceVolumeImageData().GetExtent(), (3, 2))
    extent = np.reshape(box.GetExtent(), (3, 2))
    margin = np.maximum(3, 0.1 * np.diff(extent)).astype(int) * [-1, 1]
    box.SetExtent(np.clip(extent + margin, whole[:, :1], whole[:, 1:]).ravel().tolist())
    editor.node.GenerateMergedLabelmapForAllSegments(merged, mode, box, visible)

    interpolator = slicer.vtkITKMorphologicalContourInterpolator()
    interpolator.SetInputData(merged)
    interpolator.Update()
    labels = voxels_of(interpolator.GetOutput())

    editor.saveStateForUndo()
    for label, name in enumerate(segmentation.GetSegmentIDs(), 1):
        mask = oriented((labels == label).view(np.uint8), editor.matrix, box.GetExtent()[4::-2])
        editor.logic.ModifySegmentByLabelmap(
            editor.node, name, mask, Logic.ModificationModeSet, False, False
        )


def timed(clock, action, *arguments):
    start = clock()
    result = action(*arguments)
    return clock() - start, result


def click_interpolate(editor):
    """Also returns the longer of the two steps that the window's own thread has to take."""
    pulling, work = timed(time.thread_time, pull, editor)
    outcome = interpolate(work, lambda _done: False)
    pushing, _ = timed(time.thread_time, push, editor, work, outcome)
    return outcome, max(pulling, pushing)


def drawn_editor(case, masks, every):
    editor = Editor(case.image, np.diag([*case.spacing[::-1], 1]))
    editor.setParameter("Device", "cpu")
    drawn = (np.arange(len(case.image)) % every == 0)[:, None, None]
    for name, mask in masks.items():
        editor.add(name, mask & drawn, overlap=True)
    return editor


def measure(case, masks, largest, every, clock):
    """Seconds for the built-in, Interpolate, a refresh after one correction, and the stall."""
    built_in, _ = timed(clock, fill_between_slices, drawn_editor(case, masks, every))
    editor = drawn_editor(case, masks, every)
    whole, (_, stall) = timed(clock, click_interpolate, editor)

    truth = masks[largest]
    widest = max(occupied(truth), key=lambda index: np.count_nonzero(truth[index]))
    corrected = (np.arange(len(truth)) == widest // every * every + every // 2)[:, None, None]
    editor.erase(largest, corrected & ~truth)
    editor.paint(largest, corrected & truth, overlap=True)
    refresh, (outcome, _) = timed(clock, click_interpolate, editor)
    assert outcome.slices == every - 2, outcome
    return built_in, whole, refresh, stall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path, help="a corpus case's folder")
    parser.add_argument("--every", type=int, default=4, help="draw every Nth slice")
    parser.add_argument("--repeat", type=int, default=3, help="the median is shown")
    parser.add_argument("--cpu", action="store_true", help="count processor time, on all cores")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    case = read_case(options.case)
    masks = {
        f"label {label}": layer == label
        for layer in case.layers
        for label in np.unique(layer[layer > 0])
    }
    largest = max(masks, key=lambda name: np.count_nonzero(masks[name]))
    print(f"{'segments':20}built-in, s  Interpolate, s (speed-up)  refresh, s (speed-up)  stall, s")
    for title, chosen in {f"all {len(masks)}": masks, "largest": {largest: masks[largest]}}.items():
        runs = [measure(case, chosen, largest, options.every, clock) for _ in range(options.repeat)]
        built_in, whole, refresh, stall = np.median(runs, axis=0)
        print(
            f"{title:20}{built_in:11.2f}  {whole:14.3f} ({built_in / whole:7.1f}x)"
            f"  {refresh:10.3f} ({built_in / refresh:7.1f}x)  {stall:8.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
