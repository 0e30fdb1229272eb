"""Builds the libFuzzer targets, and gives each a short, seeded run.

SLICEFILL_FUZZ_RUNS=1000000 pytest tests/fuzz makes it a long one.
"""

import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLICEFILL_BUILD", ROOT / "build")) / "fuzz"
RUNS = int(os.environ.get("SLICEFILL_FUZZ_RUNS", 5000))


def compact(value) -> str:
    return json.dumps(value, separators=(",", ":"))


def model() -> bytes:
    window = {"stride": [1, 1, 1], "padding": [0, 0, 0]}
    groups = {"over": "group", "groups": 1, "epsilon": 0.1}
    layers = [
        {"op": "conv", "inputs": [0], "weights": "w", "bias": "b", "add": 0, **window},
        {"op": "max_pool", "inputs": [1], "kernel": [1, 2, 2], "stride": [1, 2, 2]},
        {"op": "upsample", "inputs": [2], "scale": [1, 2, 2]},
        {"op": "concat", "inputs": [0, 3], "relu": True},
        {"op": "depth_to_space", "inputs": [4], "scale": [1, 1, 2]},
        {"op": "mean_pool", "inputs": [5], "kernel": [1, 2, 2], "stride": [1, 2, 2]},
        {"op": "bilinear", "inputs": [6], "scale": [1, 2, 1]},
        {"op": "norm", "inputs": [7], "weights": "b", "bias": "b", **groups},
        {"op": "concat", "inputs": [0, 7, 8]},
        {"op": "slice", "inputs": [9], "first": 1, "count": 2},
        {"op": "attention", "inputs": [9], "heads": 1},
        {"op": "previous", "inputs": [11]},
        {"op": "product", "inputs": [11, 12]},
        {"op": "local_separable", "inputs": [13, 10, 0], "taps": 1},
        {"op": "function", "inputs": [14], "function": "clamp", "low": -1, "high": 0.5},
    ]
    graphs = compact({"main": {"channels": 1, "layers": layers}})
    header = {
        "__metadata__": {
            "slicefill_format": "2",
            "method": "test",
            "features": "1",
            "graphs": graphs,
        },
        "b": {"dtype": "F16", "shape": [1], "data_offsets": [0, 2]},
        "w": {"dtype": "F32", "shape": [1, 1, 1, 1, 1], "data_offsets": [2, 6]},
    }
    text = compact(header).encode()
    return struct.pack("<Q", len(text)) + text + struct.pack("<ef", 1, 1)


def segments() -> bytes:
    fields = {"ID": "a", "Name": "b", "LabelValue": 1, "Color": "1 0 0", "Extent": "0 1 0 1 0 0"}
    lines = [f"Segment{n}_{key}:={text}" for n in (0, 1) for key, text in fields.items()]
    axis = {"axis": 2, "drawn": [0], "generated": [{"slice": 1, "checksum": "0"}]}
    record = {
        "version": 1,
        "size": [2, 2, 2],
        "to_lps": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0],
        "labels": [{"name": "b", "frame": 0, "label": 1, "axes": [axis]}],
    }
    return "\n".join([*lines, "Segment1_Layer:=1", f"slicefill_record:={compact(record)}"]).encode()


WORKSPACE = b"""<registry><entry key="SaveLocation" value="C:\\a"/><folder key="Layers">
<folder key="0"><entry key="AbsolutePath" value="C:\\a\\b"/><entry key="Role" value="MainRole"/>
<folder key="ProjectMetaData"><folder key="IRIS"><folder key="LabelTable"><folder key="0">
<entry key="Index" value="1"/><entry key="Label" value="a"/></folder></folder></folder></folder>
</folder><folder key="1"><entry key="AbsolutePath" value="C:\\c"/><entry key="Tags" value="a,b"/>
<entry key="Role" value="SegmentationRole"/></folder></folder></registry>"""
SEEDS = {
    "model": model(),
    "segments": segments(),
    "workspace": WORKSPACE,
    "slice_list": b"0,4, 8-40:4,50-60",
}


def call(*command, **options) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-6000:]
    return done.stderr


@pytest.fixture(scope="module")
def fuzzers() -> Path:
    if not shutil.which("clang"):
        pytest.skip("clang is not installed")
    settings = ["SLICEFILL_FUZZ=ON", "SLICEFILL_SANITIZE=ON", "SLICEFILL_ONEDNN=OFF"]
    settings += ["SLICEFILL_CUDA=OFF", "CMAKE_BUILD_TYPE=Debug"]
    settings += ["CMAKE_C_COMPILER=clang", "CMAKE_CXX_COMPILER=clang++"]
    settings += ["CMAKE_C_FLAGS=-fsanitize=fuzzer-no-link"]
    call("cmake", "-S", ROOT, "-B", BUILD, *(f"-D{setting}" for setting in settings))
    call("cmake", "--build", BUILD, "--target", "fuzzers")
    return BUILD / "bin"


@pytest.mark.parametrize("name", SEEDS)
def test_a_parser_survives_its_fuzzer(name, fuzzers, tmp_path):
    (tmp_path / "seed").write_bytes(SEEDS[name])
    limits = f"-runs={RUNS}", "-seed=1", "-timeout=20", f"-artifact_prefix={BUILD}/"
    assert f"Done {RUNS} runs" in call(fuzzers / f"fuzz_{name}", *limits, tmp_path)
