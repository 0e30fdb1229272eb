"""The whole W-shaped Net, and its presets."""

from torch import nn

from .interpolator import Interpolator, InterpolatorSizes
from .segmenter import GeneratedSlices, RealSlices, Segmenter, SegmenterSizes

METHOD, FEATURES_VERSION = "ducts", 1

PRESETS = {
    "compact": (
        InterpolatorSizes((32, 32, 64, 96, 128), depth=2, taps=17, outer_taps=5),
        SegmenterSizes(32, (32, 64, 96, 96), 96, 3, 2, (96, 96, 64, 32, 16), normalised=False),
    ),
    "paper": (
        InterpolatorSizes((32, 64, 128, 256, 512, 1024), depth=3, taps=51, outer_taps=0),
        SegmenterSizes(
            0, (64, 256, 512, 1024), 768, 12, 12, (512, 256, 128, 64, 64), normalised=True
        ),
    ),
}


class WShapedNet(nn.Module):
    def __init__(self, preset: str, lstm: bool = True) -> None:
        super().__init__()
        self.interpolator = Interpolator(PRESETS[preset][0])
        self.segmenter = Segmenter(PRESETS[preset][1], lstm)

    def parts(self) -> dict[str, nn.Module]:
        """The graphs of its model file. The last two share their weights."""
        return {
            "interpolate": self.interpolator,
            "segment_real": RealSlices(self.segmenter),
            "segment_generated": GeneratedSlices(self.segmenter),
        }
