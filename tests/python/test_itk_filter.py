"""The ITK filter and its example, as `cmake --install` gives them."""

import json
import re
import signal
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from program_support import AFFINE, BUILD, columns, load, save, succeed, thinned
from tools_support import call


@pytest.fixture(scope="module")
def example(prefix):
    source, build = prefix / "share/slicefill/examples/itk-filter", prefix / "build"
    is_sanitized = "SLICEFILL_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
    flags = "-DCMAKE_CXX_FLAGS=-Wall -Wextra" + " -fsanitize=address,undefined" * is_sanitized
    call("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", flags)
    call("cmake", "--build", build)
    return build / "fill_labels"


@pytest.fixture
def fill(example, tmp_path):
    def fill_labels(drawn, *options) -> tuple[np.ndarray, str]:
        labels, output = save(tmp_path / "drawn.nrrd", drawn), tmp_path / "filled.nrrd"
        command = [example, labels, output, "--method", "smooth", *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        if done.returncode:
            raise RuntimeError(done.stderr)
        voxels, affine = load(output)
        np.testing.assert_allclose(affine, AFFINE, atol=1e-6)
        return voxels, done.stdout

    return fill_labels


def test_the_filter_fills_every_label_and_says_what_it_did(fill):
    drawn = thinned(columns())
    drawn[:, :, 6] = columns()[:, :, 6]
    voxels, printed = fill(drawn)
    assert_array_equal(voxels, columns())
    assert "Label 7 is drawn across axis 2 on 1 5 6 9\n" in printed
    assert json.loads(printed[printed.index("{") :])["filled_voxels"] == np.sum(voxels != drawn)
    shares = [float(share) for share in re.findall("Done: (.*)", printed)]
    assert (shares, shares[-1]) == (sorted(shares), 1)


def test_a_label_and_an_axis_can_be_set(fill):
    drawn = thinned(columns())
    assert_array_equal(fill(drawn, "--label", "7")[0], np.where(columns() == 7, 7, drawn))
    assert_array_equal(fill(drawn, "--axis", "0")[0], drawn)


def test_each_label_has_its_own_custom_slices(fill):
    expected = drawn = thinned(columns())
    lists = ("--slices", "2 1 1 5", "--slices", "2 7 5 9")
    for label, gap in ((1, slice(2, 5)), (7, slice(6, 9))):
        expected = expected.copy()
        expected[:, :, gap][columns()[:, :, gap] == label] = label
        assert_array_equal(fill(drawn, *lists, "--label", "1" if label == 1 else "0")[0], expected)
    with pytest.raises(RuntimeError, match="none are set"):
        fill(drawn, *lists, "--axis", "0")


@pytest.mark.parametrize("method", ["mbilii", "deep"])
def test_with_a_scan_the_filter_agrees_with_the_program(fill, tmp_path, method):
    x, y, z = np.ogrid[:40, :36, :11]
    bulging = (np.hypot(x - 20, y - 18) < 6 + z / 2 + 2 * (z % 4 > 0)).astype(np.int16)
    scan = save(tmp_path / "scan.nrrd", bulging * 300)
    options = ("--method", method, "--image", scan)
    voxels = fill(thinned(bulging), *options)[0]
    succeed("fill", tmp_path / "drawn.nrrd", "-o", tmp_path / "expected.nrrd", *options)
    assert_array_equal(voxels, load(tmp_path / "expected.nrrd")[0])
    assert np.any(voxels != fill(thinned(bulging), "--method", method)[0])


def test_failures_are_exceptions_with_their_cause(fill, tmp_path):
    smaller = save(tmp_path / "smaller.nrrd", columns()[:9])
    moved = save(tmp_path / "moved.nrrd", columns(), np.eye(4))
    for options, complaint in [
        (("--method", "magic"), "magic"),
        (("--axis", "3"), "axis"),
        (("--image", smaller), "another region"),
        (("--image", moved), "same physical space"),
    ]:
        with pytest.raises(RuntimeError, match=complaint):
            fill(thinned(columns()), *options)


def test_an_observer_can_abort(example, tmp_path):
    many = np.tile(thinned(columns()), (4, 4, 4))
    labels, output = save(tmp_path / "drawn.nrrd", many), tmp_path / "filled.nrrd"
    scan = save(tmp_path / "scan.nrrd", many.astype(np.int16))
    command = [example, labels, output, "--image", scan, "--method", "deep-paper"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"aborted" in process.communicate(timeout=120)[1]
    assert (process.returncode, output.exists()) == (1, False)
