"""What one would write without slicefill: itk_script.py LABELS OUTPUT."""

import sys

import itk

labels = itk.imread(sys.argv[1])
filled = itk.morphological_contour_interpolator(labels, axis=2, use_distance_transform=False)
itk.imwrite(filled, sys.argv[2])
