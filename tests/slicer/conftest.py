import sys
from pathlib import Path

EFFECT = Path(__file__).parents[2] / "ui-glue" / "slicer-effect"
sys.path.insert(0, str(EFFECT))
