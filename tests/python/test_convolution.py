"""The fast ways to convolve against PyTorch, at sizes that end in every kind of partial block."""

import pytest
from test_network import assert_matches_pytorch, backend  # noqa: F401
from torch import nn


@pytest.mark.parametrize(
    "layer",
    [
        nn.Conv3d(24, 32, (1, 3, 3), padding=(0, 1, 1)),
        nn.Conv3d(17, 16, (1, 3, 3), padding=(0, 0, 2)),
        nn.Conv3d(16, 48, 3, (2, 1, 1), padding=1),
        nn.Conv3d(40, 3, 1),
        nn.Conv3d(19, 80, 1),
    ],
    ids=str,
)
def test_tiles_and_blocks_cover_any_size(backend, layer, tmp_path):  # noqa: F811
    sizes = [(1, 3, 3), (3, 5, 7), (1, 13, 14), (4, 23, 9), (1, 3, 101), (2, 37, 42)]
    shapes = [(layer.in_channels, *size) for size in sizes]
    assert_matches_pytorch(backend, nn.Sequential(layer), shapes, tmp_path)
