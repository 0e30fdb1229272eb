"""The segmentation's voxel grid, and the way between its arrays and Slicer's images."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from .numbering import Numbering
from .patch import Patch


def voxels_of(image: Any) -> np.ndarray:
    """A view, indexed [k, j, i], that keeps the voxels alive."""
    scalars = image.GetPointData().GetScalars()
    if scalars is None or not image.GetNumberOfPoints():
        return np.zeros((0, 0, 0), np.uint8)
    return numpy_support.vtk_to_numpy(scalars).reshape(image.GetDimensions()[::-1])


class Grid:
    """Array indices count from the start of the reference geometry's extent."""

    def __init__(self, reference: Any, transform_node: Any) -> None:
        self._matrix = vtk.vtkMatrix4x4()
        reference.GetImageToWorldMatrix(self._matrix)
        self._to_world = vtk.vtkGeneralTransform()
        slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(transform_node, None, self._to_world)
        self._start = np.array(reference.GetExtent()[4::-2])
        self.shape: tuple[int, ...] = reference.GetDimensions()[::-1]
        self.spacing: tuple[float, ...] = reference.GetSpacing()[::-1]  # mm
        self._middle = np.array(self.shape) // 2
        to_ijk = np.eye(4)[[2, 1, 0, 3]]
        to_ijk[:3, 3] = self._start[::-1]
        matrix = [[self._matrix.GetElement(row, column) for column in range(4)] for row in range(4)]
        # From array indices to the segmentation's own millimetres.
        self.frame: list[list[float]] = (matrix @ to_ijk).tolist()

    def _empty_image(self, corner: Sequence[int], shape: Sequence[int]) -> Any:
        image = slicer.vtkOrientedImageData()
        image.SetImageToWorldMatrix(self._matrix)
        first = self._start + corner
        image.SetExtent(np.stack([first, first + shape - 1], axis=1)[::-1].ravel().tolist())
        return image

    def holds(self, image: Any) -> bool:
        """Whether the image's voxels lie on this grid."""
        whole = self._empty_image((0, 0, 0), self.shape)
        return slicer.vtkOrientedImageDataResample.DoGeometriesMatch(image, whole)

    def read(self, labelmap: Any) -> Patch:
        """A copy, which later edits do not reach."""
        if not labelmap.IsEmpty() and not self.holds(labelmap):
            resampled = slicer.vtkOrientedImageData()
            slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
                labelmap, self._empty_image((0, 0, 0), self.shape), resampled
            )
            labelmap = resampled
        corner = np.array(labelmap.GetExtent()[4::-2]) - self._start
        return Patch(voxels_of(labelmap).copy(), tuple(corner.tolist()))

    def image_of(self, mask: Patch, label: int = 1) -> Any:
        """0 and 1, in a type that can hold `label`: Slicer relabels it without converting it."""
        values = mask.values if mask.values.size else np.zeros((1, 1, 1), bool)
        image = self._empty_image(mask.corner, values.shape)
        image.AllocateScalars(vtk.VTK_UNSIGNED_CHAR if 0 <= label < 256 else vtk.VTK_INT, 1)
        voxels_of(image)[...] = values
        return image

    def to_world(self, index: Sequence[float]) -> np.ndarray:
        """RAS millimetres, after the segmentation's transforms."""
        local = self._matrix.MultiplyPoint([*(self._start + index)[::-1], 1])
        return np.array(self._to_world.TransformPoint(local[:3]))

    def _near_middle(self, mapping: Callable[[Sequence[float]], np.ndarray]) -> np.ndarray:
        """A mapping of array indices as a matrix, which is exact unless a transform warps."""
        origin = mapping(self._middle.tolist())
        steps = [mapping((self._middle + step).tolist()) - origin for step in np.eye(3)]
        return np.column_stack([*steps, origin])

    def numbering(self, volume: Any) -> Numbering:
        """Without a source volume, slices are numbered as the segmentation's own."""
        from_world, to_ijk = vtk.vtkGeneralTransform(), vtk.vtkMatrix4x4()
        if volume:
            parent = volume.GetParentTransformNode()
            slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(None, parent, from_world)
            volume.GetRASToIJKMatrix(to_ijk)

        def to_volume(index: Sequence[float]) -> np.ndarray:
            if not volume:
                return (self._start + index)[::-1]
            local = from_world.TransformPoint(self.to_world(index))
            return np.array(to_ijk.MultiplyPoint([*local, 1])[:3])

        return Numbering(self._middle, *map(self._near_middle, (self.to_world, to_volume)))

    def axis_along(self, world_axis: int) -> int:
        """The array axis that runs most nearly along R, A or S."""
        steps = self._near_middle(self.to_world)[:, :3]
        return int(np.argmax(np.abs(steps[world_axis]) / np.linalg.norm(steps, axis=0)))
