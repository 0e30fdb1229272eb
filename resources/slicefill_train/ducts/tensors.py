"""Small operations on the training device that never make the host wait for it."""

import numpy as np
import torch
from numpy.typing import ArrayLike

from ..deep.fields import blur


def beside(like: torch.Tensor, values: ArrayLike) -> torch.Tensor:
    """The values as floats, on the same device."""
    return torch.from_numpy(np.array(values, np.float32)).to(like.device, non_blocking=True)


def blur_mm(volume: torch.Tensor, spacing: np.ndarray, sigma: float) -> torch.Tensor:
    with volume.device:
        return blur(volume, sigma / spacing[0], sigma / spacing[1])
