"""Makes the lungs of docs/slicer.md: xvfb-run python make_pictures.py SCAN LABELS FOLDER.

SCAN and LABELS are CTChest4.nrrd and Segmentation.seg.nrrd, from the `slicerio` package."""

import sys
from pathlib import Path

import conftest
import desktop
import numpy as np
import SimpleITK as sitk
from editing import Editor, occupied
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from PySide6.QtTest import QTest

LUNGS = {"Right lung": (5, "#4daf4a"), "Left lung": (6, "#c77cff")}
ROW = 70  # the coronal plane that is shown


def show(axes, title):
    axes.imshow(scan[:, ROW], cmap="gray", vmin=-1000, vmax=400, origin="lower")
    for name, (_, colour) in LUNGS.items():
        axes.pcolormesh(
            *(np.arange(size + 1) - 0.5 for size in scan.shape[::-2]),
            np.ma.masked_equal(editor.mask(name)[:, ROW], 0),
            cmap=ListedColormap([colour]),
            alpha=0.6,
        )
    axes.set(title=title, aspect=spacing[2] / spacing[0])
    axes.set_axis_off()


image, labels = (sitk.ReadImage(path) for path in sys.argv[1:3])
scan, truth, spacing = *map(sitk.GetArrayFromImage, (image, labels)), image.GetSpacing()
editor = Editor(scan, np.diag([*spacing, 1]))
for name, (label, _) in LUNGS.items():
    present = occupied(truth == label)
    drawn = np.isin(np.arange(len(scan)), [*present[:-2:4], present[-1]])
    editor.add(name, (truth == label) & drawn[:, None, None])
slip = np.zeros(scan.shape, bool)
slip[20, 100, 10] = True
editor.paint("Left lung", slip)

figure = Figure(figsize=(5.6, 2.7), layout="constrained")
before, after = figure.subplots(1, 2)
show(before, "Drawn")
desktop.add_folder(conftest.EFFECT, at_startup=False)
window = desktop.qMRMLSegmentEditorWidget(editor)
panel = window.effect.panel
panel.interpolate.click()
while not panel.next_slice.isEnabled():
    QTest.qWait(100)
QTest.qWait(100)
show(after, "After Interpolate")
figure.savefig(Path(sys.argv[3], "slicer-lungs.png"), dpi=90, bbox_inches="tight")
window.effect.cleanup()
