"""The three-dimensional part of a Labels layer that is filled, and the image that lies under it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_NOT_SPACE = {"c", "ch", "channel", "channels", "t", "time", "frame"}
_MOST_CHANNELS = 4  # on an axis without a name
_SCAN_VOXELS = (0.2, 5)  # mm: the finest spacing of scans that the library was made for
_MISPLACEMENT = 0.5  # voxels


class NotReady(Exception):
    """The message says what the user has to do first."""


def _spatial_axes(shape: Sequence[int], names: Sequence[str]) -> tuple[int, ...]:
    def likelihood(axis: int) -> tuple[bool, bool, int]:
        return names[axis].lower() not in _NOT_SPACE, shape[axis] > _MOST_CHANNELS, axis

    return tuple(sorted(sorted(range(len(shape)), key=likelihood)[-3:]))


@dataclass(frozen=True)
class Stack:
    layer: Any
    axes: tuple[int, ...]  # the layer's three that are space
    key: tuple  # indexes the layer's data: whole on those axes, and the shown frame on the others
    shown: tuple[float, ...]  # the viewer's position in the world, when the stack was chosen
    names: tuple[str, ...]  # of the three axes' sliders

    @classmethod
    def shown_in(cls, viewer: Any, layer: Any) -> "Stack":
        if layer is None:
            raise NotReady("Add a Labels layer, and draw on every few slices.")
        if layer.ndim < 3:
            raise NotReady(f"{layer.name} is one slice. Filling needs a stack.")
        if layer.multiscale:
            raise NotReady(f"{layer.name} is multiscale. Open one of its levels as a Labels layer.")
        shape, names = layer.data.shape, viewer.dims.axis_labels[-layer.ndim :]
        axes, here = _spatial_axes(shape, names), np.rint(layer.world_to_data(viewer.dims.point))
        key = tuple(
            slice(None) if axis in axes else int(np.clip(here[axis], 0, size - 1))
            for axis, size in enumerate(shape)
        )
        return cls(layer, axes, key, viewer.dims.point, tuple(names[axis] for axis in axes))

    @property
    def frame(self) -> str:
        """Tells this stack from the layer's others, as in "2,:,:,:"."""
        return ",".join(":" if isinstance(part, slice) else str(part) for part in self.key)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.layer.data.shape[axis] for axis in self.axes)

    @property
    def is_in_millimetres(self) -> bool:
        return all(str(self.layer.units[axis]) == "millimeter" for axis in self.axes)

    @property
    def spacing(self) -> tuple[float, ...]:
        """The library thinks in a scan's millimetres, so a microscope's voxels pass for those."""
        steps = np.array([self.to_world(step) - self.to_world((0, 0, 0)) for step in np.eye(3)])
        sizes = np.linalg.norm(steps, axis=1)
        is_scan = self.is_in_millimetres or _SCAN_VOXELS[0] <= sizes.min() <= _SCAN_VOXELS[1]
        return tuple((sizes if is_scan else sizes / sizes.min()).tolist())

    def in_layer(self, index: Any) -> tuple:
        """Three indices, or arrays of them, as the layer's."""
        spatial = iter(index)
        return tuple(
            next(spatial) if isinstance(part, slice) else np.full(np.shape(index[0]), part)
            for part in self.key
        )

    def to_world(self, index: Any) -> np.ndarray:
        """With as many axes as the viewer has."""
        world = np.array(self.shown, float)
        world[-self.layer.ndim :] = self.layer.data_to_world(np.array(self.in_layer(index), float))
        return world


def _level_under(stack: Stack, image: Any) -> tuple[Any, np.ndarray]:
    """The coarsest level that is as fine as the labels, and the matrix from their indices to it."""
    origin = np.array(image.world_to_data(stack.to_world((0, 0, 0))))
    steps = [image.world_to_data(stack.to_world(step)) - origin for step in np.eye(3)]
    matrix = np.column_stack([*steps, origin])
    levels = list(image.data) if image.multiscale else [image.data]
    stride = np.abs(matrix[:, :3]).max(axis=1).clip(1)
    factors = [np.divide(levels[0].shape, level.shape)[: image.ndim] for level in levels]
    best = max(n for n, factor in enumerate(factors) if (factor < 1.1 * stride).all())
    return levels[best], matrix / factors[best][:, None]


def image_reader(stack: Stack, image: Any) -> Callable[[], np.ndarray]:
    """The reader gives the nearest grey value for each voxel of the stack, on any thread. Of a lazy
    image, it reads only the level, frame, channel and box that lie under the labels."""
    data, matrix = _level_under(stack, image)
    reach = np.abs(matrix[:, :3]) * stack.shape
    along = reach.argmax(axis=0).tolist()  # the image's axis for each of the stack's
    if len(set(along)) < 3 or (reach.sum(axis=0) - reach.max(axis=0)).max() > _MISPLACEMENT:
        raise NotReady(f"{image.name} is not a stack on the labels' axes. Choose another, or none.")
    key: list = np.clip(matrix[:, 3].round(), 0, np.subtract(data.shape[: image.ndim], 1)).tolist()
    key, nearest = list(map(int, key)), []
    for axis, (own, size) in enumerate(zip(along, stack.shape, strict=True)):
        indices = np.rint(matrix[own, 3] + matrix[own, axis] * np.arange(size)).astype(int)
        if indices.max() < 0 or indices.min() >= data.shape[own]:
            raise NotReady(f"{image.name} does not lie under the labels. Choose another, or none.")
        indices = indices.clip(0, data.shape[own] - 1)
        key[own] = slice(int(indices.min()), int(indices.max()) + 1)
        nearest.append(indices - indices.min())
    is_colour = image.rgb

    def read() -> np.ndarray:
        voxels = np.asarray(data[tuple(key)])
        if is_colour:  # not luminance, which would all but drop a blue stain
            voxels = voxels[..., :3].mean(axis=-1, dtype=np.float32)
        voxels = voxels.transpose(np.argsort(np.argsort(along)))
        for axis, indices in enumerate(nearest):
            if not np.array_equal(indices, np.arange(voxels.shape[axis])):
                voxels = voxels.take(indices, axis)
        return voxels

    return read
