import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.skipif(
    not (find_spec("napari") and shutil.which("xvfb-run")), reason="needs napari and Xvfb"
)
def test_the_plugin_in_a_real_window(tmp_path):
    """In a process of its own, since Qt ends the one whose display goes away."""
    checks = Path(__file__).with_name("plugin_checks.py")
    command = ["xvfb-run", "-a", sys.executable, "-m", "pytest", "-q", checks]
    own_settings = os.environ | {"XDG_CONFIG_HOME": tmp_path, "XDG_CACHE_HOME": tmp_path}
    result = subprocess.run(command, capture_output=True, text=True, timeout=900, env=own_settings)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in result.stderr
