"""`python -m slicefill_train.deep` is `slicefill-train deep`."""

import sys

from ..__main__ import main

if __name__ == "__main__":
    main(["deep", *sys.argv[1:]])
