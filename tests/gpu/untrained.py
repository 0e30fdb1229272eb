"""Exports a W-shaped Net with random weights, for timing: python untrained.py PRESET FILE"""

import sys
from pathlib import Path

from slicefill_train.ducts.network import FEATURES_VERSION, METHOD, WShapedNet
from slicefill_train.export import export

if __name__ == "__main__":
    export(WShapedNet(sys.argv[1]).parts(), Path(sys.argv[2]), METHOD, FEATURES_VERSION)
