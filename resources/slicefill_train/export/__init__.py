"""Between PyTorch networks and the C runner's model files (docs/model-format.md)."""

from .model_file import export, load_weights

__all__ = ["export", "load_weights"]
