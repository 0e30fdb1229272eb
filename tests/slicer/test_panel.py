import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.skipif(
    not (find_spec("slicer_core") and find_spec("PySide6") and shutil.which("xvfb-run")),
    reason="needs slicer-core, PySide6 and Xvfb",
)
@pytest.mark.parametrize("name", ["panel_checks.py", "ducts_checks.py"])
def test_the_panel_in_a_real_window(name):
    """In a process of its own, since Qt ends the one whose display goes away."""
    checks = Path(__file__).with_name(name)
    command = ["xvfb-run", "-a", sys.executable, "-m", "pytest", "-q", checks]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
