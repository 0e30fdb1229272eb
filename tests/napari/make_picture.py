"""Makes the picture of docs/napari.md: xvfb-run python make_picture.py SCAN LABELS PICTURE.

SCAN and LABELS are ch2.nii.gz and aal.nii.gz, from Debian's mricron-data."""

import sys

import numpy as np
import SimpleITK as sitk
from window import click, open_window, press

CAUDATE_TO_THALAMUS = range(71, 79)

scan, atlas = (sitk.GetArrayFromImage(sitk.ReadImage(path))[:, ::-1] for path in sys.argv[1:3])
is_drawn = (np.arange(len(scan)) % 4 == 0)[:, None, None]
drawn = np.where(is_drawn & np.isin(atlas, CAUDATE_TO_THALAMUS), atlas, 0).astype(np.uint8)
drawn[78, 60, 40] = 71  # a slip of the brush

viewer, panel = open_window()
viewer.window.resize(1150, 700)
viewer.add_image(scan, name="Brain", units=["mm"] * 3)
viewer.add_labels(drawn, name="Nuclei", units=["mm"] * 3).selected_label = 73
press(panel)
viewer.fit_to_view()
click(panel.next_slice)
viewer.screenshot(sys.argv[3], canvas_only=False, flash=False)
viewer.close()
