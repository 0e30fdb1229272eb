"""Reads surfaces back through VTK's Python wheel, and measures them."""

from dataclasses import dataclass

import numpy as np
import vtk
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from vtk.util.numpy_support import vtk_to_numpy

READERS = {".stl": vtk.vtkSTLReader, ".ply": vtk.vtkPLYReader, ".vtp": vtk.vtkXMLPolyDataReader}
TO_LPS = np.diag([-1, -1, 1, 1])


@dataclass
class Mesh:
    data: vtk.vtkPolyData
    points: np.ndarray
    triangles: np.ndarray

    def point_array(self, name: str) -> np.ndarray:
        return vtk_to_numpy(self.data.GetPointData().GetArray(name))

    def edges(self) -> np.ndarray:
        return np.stack([self.triangles, np.roll(self.triangles, 1, 1)], -1).reshape(-1, 2)

    def is_closed(self) -> bool:
        """Each edge is passed exactly once in each direction."""
        there, back = (np.sort(self.edges() @ w) for w in ([1 << 32, 1], [1, 1 << 32]))
        return np.array_equal(there, back) and bool(np.diff(there).all())

    def shell_volumes(self) -> np.ndarray:
        """In mm³; negative for a shell that faces inwards."""
        edges = self.edges().T
        graph = coo_array((np.ones(edges.shape[1]), tuple(edges)), shape=[len(self.points)] * 2)
        shells = connected_components(graph)[1]
        cones = np.linalg.det(self.points[self.triangles] - self.points.mean(0)) / 6
        return np.bincount(shells[self.triangles[:, 0]], cones)

    def in_voxels(self, affine: np.ndarray) -> np.ndarray:
        """The points as indices of a grid whose affine leads to RAS."""
        inverse = np.linalg.inv(TO_LPS @ affine)
        return self.points @ inverse[:3, :3].T + inverse[:3, 3]

    def section(self, origin: np.ndarray, normal: np.ndarray) -> float:
        """The area inside the surface on a plane, times the length of the plane's normal."""
        starts = self.points[self.triangles] - origin
        starts = starts[np.ptp(np.sign(starts @ normal), axis=1) > 0]
        ends = np.roll(starts, -1, 1)
        low, high = starts @ normal, ends @ normal
        share = np.divide(low, low - high, out=np.zeros_like(low), where=low != high)
        cuts = starts + (ends - starts) * share[..., None]
        return (
            np.cross(cuts[(low > 0) & (high < 0)], cuts[(low < 0) & (high > 0)]).sum(0) @ normal / 2
        )


def read_mesh(path) -> Mesh:
    reader = READERS[path.suffix.lower()]()
    reader.SetFileName(str(path))
    reader.Update()
    assert reader.GetErrorCode() == 0
    data = reader.GetOutput()
    if not data.GetNumberOfPolys():
        return Mesh(data, np.zeros((0, 3)), np.zeros((0, 3), int))
    corners = vtk_to_numpy(data.GetPolys().GetConnectivityArray()).astype(np.int64)
    points = vtk_to_numpy(data.GetPoints().GetData()).astype(float)
    return Mesh(data, points, corners.reshape(-1, 3))
