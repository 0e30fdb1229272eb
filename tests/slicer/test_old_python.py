"""Slicer 5.6 and 5.8 have Python 3.9, for which there is no `slicer-core`."""

import ast
import os
import shutil
from pathlib import Path

import pytest
from conftest import EFFECT
from tools_support import call

import slicefill

PACKAGE = Path(slicefill.__file__).parent


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_the_effect_fills_with_the_python_and_numpy_of_slicer_5_6(tmp_path):
    python, modules = tmp_path / "python", tmp_path / "modules"
    call("micromamba", "create", "-yqp", python, "-c", "conda-forge", "python=3.9", "numpy=1.26")
    modules.mkdir()
    (modules / "slicefill").symlink_to(PACKAGE)
    script = Path(__file__).with_name("old_python_check.py")
    path = os.pathsep.join(map(str, (modules, EFFECT)))
    library = os.environ.get("SLICEFILL_LIBRARY", "")
    version = call(python / "bin/python", "-B", script, PYTHONPATH=path, SLICEFILL_LIBRARY=library)
    assert version.startswith("3.9")


def test_no_call_needs_a_newer_python():
    """The linter checks only syntax, and the fill above does not reach every line."""
    for path in (*PACKAGE.rglob("*.py"), *EFFECT.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            name = isinstance(node, ast.Call) and getattr(node.func, "id", None)
            assert not (name == "zip" and node.keywords), f"{path}:{node.lineno}"
            is_union = name == "isinstance" and isinstance(node.args[1], ast.BinOp)
            assert not is_union, f"{path}:{node.lineno}"
