"""slicefill fill: bad input and faults give one line, and harm no file."""

import gzip
import os
import resource
import signal
import struct
import subprocess
import time

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal
from program_support import (
    AFFINE,
    PROGRAM,
    columns,
    fail,
    fill_arguments,
    load,
    save,
    succeed,
    thinned,
)


def contents(folder) -> dict:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def earlier(tmp_path):
    output = tmp_path / "out.nii"
    output.write_bytes(b"an earlier result")
    return output


@pytest.fixture
def drawn(tmp_path):
    return save(tmp_path / "drawn.nii", thinned(columns()))


def refuse(labels, output, *more, **options) -> str:
    before = contents(output.parent)
    message = fail(*fill_arguments(labels, output, *more), **options)
    assert contents(output.parent) == before
    return message


@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".raw.nrrd", ".mha", ".raw.mha"])
def test_a_truncated_file_is_refused(ending, drawn, earlier):
    source = save(earlier.with_name(f"cut{ending}"), thinned(columns()))
    whole = source.read_bytes()
    for length in (1, 60, len(whole) // 2, len(whole) - 30, len(whole) - 1):
        source.write_bytes(whole[:length])
        message = refuse(source, earlier)
        assert source.name in message and "truncated" in message
    assert source.name in refuse(drawn, earlier, "--image", source)


@pytest.mark.parametrize("ending", [".hdr", ".nhdr", ".mhd"])
def test_a_short_or_missing_voxel_file_is_refused(ending, earlier):
    source = save(earlier.with_name(f"pair{ending}"), thinned(columns()))
    (voxels,) = set(earlier.parent.glob("pair*")) - {source}
    voxels.write_bytes(voxels.read_bytes()[:-20])
    assert "truncated" in refuse(source, earlier)
    voxels.unlink()
    assert voxels.name in refuse(source, earlier)


def test_a_short_file_in_a_sound_gzip_is_refused(drawn, earlier):
    source = earlier.with_name("short.nii.gz")
    source.write_bytes(gzip.compress(drawn.read_bytes()[:-1]))
    assert "truncated" in refuse(source, earlier)


@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".hdr", ".nrrd", ".mha", ".txt"])
def test_a_file_that_is_no_volume_is_refused(ending, earlier):
    source = earlier.with_name(f"wrong{ending}")
    assert f"{source}: No such file" in refuse(source, earlier)
    for content in (b"", b"Dear colleague,\n" * 100, np.random.default_rng(0).bytes(3000)):
        source.write_bytes(content)
        assert f"{source}: is " in refuse(source, earlier)
    source.unlink()
    source.mkdir()
    cause = "holds no label maps" if ending == ".txt" else "not a plain file"
    assert cause in refuse(source, earlier)


@pytest.mark.parametrize(
    ("offset", "patch", "cause"),
    [
        (40, struct.pack("<h", 9), "9 dimensions"),
        (42, struct.pack("<3h", 32767, 32767, 32767), "truncated"),
        (44, struct.pack("<h", -5), "claims"),
        (70, struct.pack("<h", 32), "not plain numbers"),
        (70, struct.pack("<h", 128), "colour"),
        (108, struct.pack("<f", float("nan")), "damaged"),
        (344, b"ni1", "pair"),
    ],
)
def test_an_absurd_nifti_header_is_refused(offset, patch, cause, drawn, earlier):
    damaged = bytearray(drawn.read_bytes())
    damaged[offset : offset + len(patch)] = patch
    source = earlier.with_name("absurd.nii.gz")
    source.write_bytes(gzip.compress(damaged))
    assert cause in refuse(source, earlier)


@pytest.mark.parametrize("dimensions", [0, 40, 3000])
def test_an_absurd_metaimage_header_is_refused(dimensions, earlier):
    source, ones = earlier.with_name("absurd.mha"), "1 " * dimensions
    source.write_text(
        f"NDims = {dimensions}\nOffset = {ones}\nDimSize = {ones}\nElementType = MET_UCHAR\n"
        "ElementDataFile = LOCAL\nx"
    )
    assert "absurd.mha" in refuse(source, earlier)


@pytest.mark.parametrize("ending", [".nii", ".nrrd", ".mha"])
def test_flat_and_coloured_images_are_refused_by_name(ending, earlier):
    source = earlier.with_name(f"in{ending}")
    sitk.WriteImage(sitk.Image(8, 8, sitk.sitkUInt8), source)
    assert "is 2D" in refuse(source, earlier)
    sitk.WriteImage(sitk.Image([8, 8, 8], sitk.sitkVectorInt16, 3), source)
    assert "3 components" in refuse(source, earlier)


def test_fractional_labels_are_refused(earlier):
    source = earlier.with_name("probabilities.nii")
    nib.save(nib.Nifti1Image(thinned(columns()) / 2, AFFINE), source)
    assert "probabilities.nii: labels must be whole numbers" in refuse(source, earlier)


def test_a_bad_model_is_named(drawn, earlier):
    model = earlier.with_name("model.safetensors")
    model.write_bytes(b"not a model")
    assert model.name in refuse(drawn, earlier, "--method", "deep", "--model", model)


def test_a_line_break_in_a_name_stays_on_one_line(earlier):
    assert "two?lines.nii" in refuse(earlier.with_name("two\nlines.nii"), earlier)


def test_outputs_that_cannot_be_written(drawn, earlier, tmp_path):
    assert "NIfTI" in refuse(drawn, tmp_path / "out.tiff")
    assert "No such file" in refuse(drawn, earlier, "--report", tmp_path / "absent" / "r.json")
    assert "is a folder" in refuse(drawn, earlier, "--report", tmp_path)
    assert "two outputs" in refuse(drawn, earlier, "--report", f"{tmp_path}/./out.nii")


def test_an_input_is_replaced_only_when_it_is_the_output(drawn, earlier, tmp_path):
    image = save(tmp_path / "scan.raw.mhd", columns(np.int16))
    (tmp_path / "link.png").symlink_to(drawn)
    for more in (
        ("--report", drawn),
        ("--preview", tmp_path / "link.png"),
        ("--image", image, "--report", image),
        ("--image", image, "--report", image.with_suffix(".raw")),
    ):
        assert "is an input" in refuse(drawn, earlier, *more)
    assert "is an input" in refuse(drawn, image, "--image", image)
    assert "is an input" in refuse(drawn, drawn, "--report", drawn)
    succeed(*fill_arguments(drawn, drawn))
    assert_array_equal(load(drawn)[0], columns())


def test_an_outputs_voxel_file_does_not_replace_an_inputs(tmp_path):
    source = save(tmp_path / "raw.mhd", thinned(columns()))
    other_header = source.rename(tmp_path / "labels.mhd")
    assert "raw.raw: is an input" in refuse(other_header, source)


def test_a_replaced_output_keeps_its_link_and_mode(drawn, earlier, tmp_path):
    earlier.chmod(0o640)
    link = tmp_path / "link.nii"
    link.symlink_to(earlier)
    succeed(*fill_arguments(drawn, link))
    assert link.is_symlink() and earlier.stat().st_mode & 0o777 == 0o640
    assert_array_equal(load(earlier)[0], columns())


@pytest.mark.parametrize(("limit", "victim"), [(1000, "out.nii"), (8000, "preview.png")])
def test_a_full_disk_leaves_everything_as_it_was(limit, victim, drawn, earlier, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    more = ("--preview", tmp_path / victim) if victim.endswith(".png") else ()
    message = refuse(drawn, earlier, *more, preexec_fn=limit_file_size)
    assert f"{victim}: cannot be written" in message


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_while_writing_leaves_everything_as_it_was(stop, drawn, earlier, tmp_path):
    # Nobody reads the pipe, so the program waits there with its output half way to disk.
    os.mkfifo(tmp_path / "pipe")
    before = contents(tmp_path)
    command = [PROGRAM, *fill_arguments(drawn, earlier, "--report", tmp_path / "pipe")]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        deadline = time.monotonic() + 30
        while not any(tmp_path.glob(".slicefill-*")) and time.monotonic() < deadline:
            time.sleep(0.005)
        was_writing = any(tmp_path.glob(".slicefill-*"))
        process.send_signal(stop)
        assert "cancelled" in process.stderr.read()
    assert was_writing and process.returncode == -stop
    assert contents(tmp_path) == before
