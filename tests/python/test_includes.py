"""The folders of the library, and those of the program, depend on each other one way only."""

import graphlib
import re
from collections import defaultdict

import pytest
from program_support import ROOT


@pytest.mark.parametrize("part", ["core/src", "module"])
def test_no_folders_include_each_other(part):
    uses = defaultdict(set)
    for path in (ROOT / part).glob("*/**/*.[ch]*"):
        own = path.relative_to(ROOT / part).parts[0]
        uses[own] |= set(re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE)) - {own}
    assert len(uses) > 5
    graphlib.TopologicalSorter(uses).prepare()  # names a cycle, if there is one
