"""Slicer's real scene, segmentation, editor logic and undo, behind the face of `scriptedEffect`."""

import time

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

Logic = slicer.vtkSlicerSegmentEditorLogic
LABELMAP = "Binary labelmap"
SHAPE = (24, 48, 56)
SPACING = np.diag([0.8, 0.9, 2.5, 1])

# In the application, the Segmentations module does this.
slicer.vtkSegmentationConverterFactory.GetInstance().RegisterConverterRule(
    slicer.vtkBinaryLabelmapToClosedSurfaceConversionRule()
)


def discs(slices, row=24, column=28, radius=8):
    """Each slice gets a disc, which widens a little from slice to slice."""
    k, j, i = np.indices(SHAPE)
    return np.isin(k, slices) & (np.hypot(j - row, i - column) <= radius + k / 8)


def occupied(mask, axis=0):
    return np.unique(np.nonzero(mask)[axis]).tolist()


def changed_slices(before, after):
    return occupied(before != after)


def oriented(array, matrix, start=(0, 0, 0)):
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(matrix))
    sides = zip(start[::-1], array.shape[::-1], strict=True)
    image.SetExtent([end for first, size in sides for end in (first, first + size - 1)])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(array.ravel(), deep=True))
    return image


def settle(controller, until=lambda: True):
    deadline = time.monotonic() + 60
    controller.poll()
    while controller.job or not until():
        assert time.monotonic() < deadline, controller.message
        time.sleep(0.002)
        controller.poll()


class Editor:
    def __init__(self, scan=None, matrix=SPACING):
        scan = np.zeros(SHAPE, np.int16) if scan is None else scan
        self.shape, self.matrix = scan.shape, matrix
        self.scene = slicer.vtkMRMLScene()
        self.volume = self.add_volume(scan, matrix)
        self.settings = self.add_node(slicer.vtkMRMLSegmentEditorNode())
        self.logic = Logic()
        self.logic.SetMRMLScene(self.scene)
        self.logic.SetSegmentEditorNode(self.settings)
        node = self.add_node(slicer.vtkMRMLSegmentationNode())
        node.SetReferenceImageGeometryParameterFromVolumeNode(self.volume)
        self.select_segmentation(node)

    # What the effect calls.

    def parameterSetNode(self):
        return self.settings

    def setParameter(self, name, value):
        self.settings.SetAttribute(f"SliceFill.{name}", value)

    def referenceGeometryImage(self):
        updated = self.logic.UpdateReferenceGeometryImage()
        return self.logic.GetReferenceGeometryImage() if updated else None

    def sourceVolumeImageData(self):
        updated = self.logic.UpdateAlignedSourceVolume()
        return self.logic.GetAlignedSourceVolume() if updated else None

    def saveStateForUndo(self):
        assert self.logic.SaveStateForUndo()

    # What a user does.

    def add_node(self, node):
        self.scene.AddNode(node)
        return node

    def add_volume(self, scan, matrix):
        volume, voxels = self.add_node(slicer.vtkMRMLScalarVolumeNode()), vtk.vtkImageData()
        voxels.ShallowCopy(oriented(scan, np.eye(4)))
        volume.SetAndObserveImageData(voxels)
        volume.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(matrix))
        return volume

    def select_segmentation(self, node):
        self.node, self.segmentation = node, node.GetSegmentation()
        node.CreateDefaultDisplayNodes()
        self.history = slicer.vtkSegmentationHistory()
        self.history.SetSegmentation(self.segmentation)
        self.logic.SetSegmentationHistory(self.history)
        self.logic.SetSegmentationNode(node)
        self.logic.SetSourceVolumeNode(self.volume)

    def add(self, name, mask, overlap=False):
        self.segmentation.AddEmptySegment(name, name)
        self.settings.SetSelectedSegmentID(name)
        if mask.any():
            self.paint(name, mask, overlap=overlap)

    def paint(self, name, mask, mode=Logic.ModificationModeAdd, overlap=False):
        self.saveStateForUndo()
        stroke = oriented(mask.astype(np.uint8), self.matrix)
        self.logic.ModifySegmentByLabelmap(self.node, name, stroke, mode, True, overlap)

    def erase(self, name, mask):
        self.paint(name, mask, Logic.ModificationModeRemove)

    def hide(self, name):
        self.node.GetDisplayNode().SetSegmentVisibility(name, False)

    def mask(self, name, node=None):
        own, whole = slicer.vtkOrientedImageData(), slicer.vtkOrientedImageData()
        (node or self.node).GetBinaryLabelmapRepresentation(name, own)
        if own.IsEmpty():
            return np.zeros(self.shape, bool)
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
            own, oriented(np.zeros(self.shape, np.uint8), self.matrix), whole
        )
        return numpy_support.vtk_to_numpy(whole.GetPointData().GetScalars()).reshape(self.shape) > 0

    def _storage(self, path):
        storage = self.add_node(slicer.vtkMRMLSegmentationStorageNode())
        storage.SetFileName(str(path))
        return storage

    def save(self, path, crop=False):
        storage = self._storage(path)
        storage.SetCropToMinimumExtent(crop)
        assert storage.WriteData(self.node)

    def load(self, path):
        node = self.add_node(slicer.vtkMRMLSegmentationNode())
        assert self._storage(path).ReadData(node)
        self.select_segmentation(node)

    def add_transform(self, matrix):
        transform = self.add_node(slicer.vtkMRMLLinearTransformNode())
        transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
        return transform.GetID()
