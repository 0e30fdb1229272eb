"""slicefill fill: what goes into a file comes out of it, as independent readers see it."""

import gzip
import json

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose, assert_array_equal
from program_support import (
    AFFINE,
    SHARED,
    columns,
    fail,
    fill_arguments,
    load,
    run,
    save,
    succeed,
    thinned,
)

ENDINGS = [".nii", ".nii.gz", ".hdr", ".nrrd", ".raw.nrrd", ".nhdr", ".mha", ".raw.mha", ".mhd"]


def fill(source, name, *options):
    output = source.with_name(name)
    succeed(*fill_arguments(source, output, *options))
    return output


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_format_goes_to_every_other(ending, tmp_path):
    source = save(tmp_path / f"in{ending}", thinned(columns(np.int16)))
    for other in ENDINGS:
        voxels, affine = load(fill(source, f"out{other}"))
        assert_array_equal(voxels, columns(np.int16), strict=True)
        assert_allclose(affine, AFFINE, atol=1e-5)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_voxel_type_and_values_are_kept(dtype, tmp_path):
    expected = columns(dtype)
    expected[expected == 7] = -70000 if dtype[0] == "f" else min(np.iinfo(dtype).max, 2**62 + 1)
    for ending in (".nii.gz", ".raw.nrrd", ".mha"):
        source = save(tmp_path / f"in{ending}", thinned(expected))
        assert_array_equal(load(fill(source, f"out{ending}"))[0], expected, strict=True)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
@pytest.mark.parametrize("order", "<>")
def test_a_nifti_header_is_kept_byte_for_byte(kind, order, tmp_path):
    image = kind(thinned(columns(np.int16)), None, kind.header_class(endianness=order), dtype="i2")
    image.set_qform(np.diag([1, 2, 3, 1]), 1)
    image.set_sform(AFFINE, 4)
    image.header.set_xyzt_units("micron", "msec")
    image.header["descrip"] = b"drawn by hand"
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"1 is the liver"))
    source = tmp_path / "in.nii"
    nib.save(image, source)
    start = nib.load(source).dataobj.offset

    output = fill(source, "out.nii.gz")
    assert gzip.decompress(output.read_bytes())[:start] == source.read_bytes()[:start]
    assert_array_equal(nib.load(output).dataobj, columns())
    through_pair = fill(fill(source, "pair.hdr"), "back.nii")
    assert through_pair.read_bytes() == gzip.decompress(output.read_bytes())
    assert_array_equal(nib.load(tmp_path / "pair.hdr").dataobj, columns())
    assert_allclose(load(fill(source, "mm.nrrd"))[1][:3], AFFINE[:3] / 1000, atol=1e-8)


def test_the_qform_serves_where_there_is_no_sform(tmp_path):
    image = nib.Nifti1Image(thinned(columns()), None)
    image.set_qform(AFFINE, 1)
    nib.save(image, tmp_path / "in.nii")
    assert_allclose(load(fill(tmp_path / "in.nii", "out.mha"))[1], AFFINE, atol=1e-5)


@pytest.mark.parametrize("stored", ["u1", "i2"])
def test_labels_that_nibabel_scaled_into_integers(stored, tmp_path):
    source = tmp_path / "in.nii.gz"
    nib.save(nib.Nifti1Image(thinned(columns(np.float64)), AFFINE, dtype=stored), source)
    before, after = nib.load(source), nib.load(fill(source, "out.nii.gz"))
    assert before.dataobj.slope != 1 and after.header == before.header
    assert_array_equal(np.unique(after.dataobj), np.unique(before.dataobj))
    assert_array_equal(np.rint(after.dataobj), columns())
    assert_array_equal(load(fill(source, "out.nrrd"))[0], columns())


def test_gzip_in_several_members_and_with_bytes_to_spare(tmp_path):
    plain = save(tmp_path / "plain.nii", thinned(columns())).read_bytes() + bytes(100_000)
    source = tmp_path / "in.nii.gz"
    source.write_bytes(gzip.compress(plain[:1000]) + gzip.compress(plain[1000:]))
    assert_array_equal(load(fill(source, "out.nii"))[0], columns())


def test_the_named_file_is_read_and_not_its_twin(tmp_path):
    save(tmp_path / "in.nii", columns() * 0)
    source = save(tmp_path / "in.nii.gz", thinned(columns()))
    assert_array_equal(load(fill(source, "out.nii"))[0], columns())


@pytest.mark.parametrize("ending", [".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_capitals_and_other_scripts_in_names(ending, tmp_path):
    folder = tmp_path / "Müller, 肝臓 (1)"
    folder.mkdir()
    source = save(folder / "in.nii", thinned(columns()))
    capitals = fill(source, f"печень 2{ending}".upper())
    voxels, affine = load(fill(capitals, "out.nii").rename(tmp_path / "out.nii"))
    assert_array_equal(voxels, columns())
    assert_allclose(affine, AFFINE, atol=1e-5)


@pytest.mark.parametrize("encoding", ["raw", "gzip", "ascii"])
@pytest.mark.parametrize(("space", "signs"), [("RAS", [1, 1, 1]), ("LAS", [-1, 1, 1])])
def test_a_nrrd_keeps_its_own_space_and_fields(encoding, space, signs, tmp_path):
    placed = np.diag(signs) @ AFFINE[:3]
    header = {"space": space, "space directions": placed[:, :3].T, "space origin": placed[:, 3]}
    header |= {"encoding": encoding, "content": "two columns", "drawn by": "Dr A"}
    source = tmp_path / "in.nrrd"
    nrrd.write(str(source), thinned(columns()).astype(">i2"), header)
    voxels, after = nrrd.read(str(fill(source, "out.nrrd")))
    assert_array_equal(voxels, columns())
    assert after["space"].startswith("right" if space == "RAS" else "left-anterior")
    for key in ("space directions", "space origin", "content", "drawn by"):
        assert_array_equal(after[key], header[key])
    assert_allclose(nib.load(fill(source, "out.nii")).affine, AFFINE, atol=1e-5)


def test_a_metaimage_keeps_unknown_fields_and_may_be_big_endian(tmp_path):
    (tmp_path / "in.raw").write_bytes(b"skip me" + thinned(columns()).astype(">u2").tobytes("F"))
    (tmp_path / "in.mhd").write_text(
        "NDims = 3\nDimSize = 24 20 11\nElementSpacing = 1 2 3\nDrawnBy = Dr A\nHeaderSize = -1\n"
        "ElementByteOrderMSB = True\nElementType = MET_USHORT\nElementDataFile = in.raw"
    )
    output = fill(tmp_path / "in.mhd", "out.mha")
    assert_array_equal(load(output)[0], columns())
    image = sitk.ReadImage(output)
    assert (image.GetMetaData("DrawnBy"), image.GetSpacing()) == ("Dr A", (1, 2, 3))


@pytest.fixture
def layered(tmp_path):
    """Three segments in two layers. "tumour" overlaps "liver", and has the same value."""
    layers = np.stack([columns(), np.roll(columns() == 1, 2, axis=1).astype(np.uint8)])
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list", "domain", "domain", "domain"],
        "space directions": np.vstack([np.full(3, np.nan), np.diag([1, 1, 2])]),
        "space origin": np.zeros(3),
    }
    segments = [("liver", 0, 1, "0 23 0 19 0 10"), ("spleen", 0, 7, "14 20 8 16 1 5")]
    for n, (name, layer, value, extent) in enumerate(
        [*segments, ("tumour", 1, 1, "0 -1 0 -1 0 -1")]
    ):
        fields = {"ID": f"S{n}", "Name": name, "Color": f"0.{n} 1 0", "Extent": extent}
        fields |= {"Layer": str(layer), "LabelValue": str(value)}
        header |= {f"Segment{n}_{key}": text for key, text in fields.items()}
    source = tmp_path / "in.seg.nrrd"
    nrrd.write(str(source), np.stack([thinned(layer) for layer in layers]), dict(header))
    return source, layers, header


def test_layers_are_filled_apart_and_extents_stay_true(layered):
    source, layers, header = layered
    voxels, after = nrrd.read(str(fill(source, "out.seg.nrrd")))
    assert_array_equal(voxels, layers)
    header |= {"Segment1_Extent": "14 20 8 16 1 9", "Segment2_Extent": "2 9 5 15 1 9"}
    for key, value in header.items():
        assert_array_equal(after[key], value)


def test_segments_are_chosen_by_name(layered, tmp_path):
    source, layers, _ = layered
    report = tmp_path / "report.json"
    output = fill(source, "out.seg.nrrd", "--label", "tumour", "--report", report)
    assert_array_equal(nrrd.read(str(output))[0], [thinned(layers[0]), layers[1]])
    assert json.loads(report.read_text())["frames"][0] is None
    again = fill(output, "again.seg.nrrd", "--refill-from", report)
    assert_array_equal(nrrd.read(str(again))[0], [thinned(layers[0]), layers[1]])
    again = fill(output, "again.seg.nrrd", "--refill-from", report, "--new-options")
    assert_array_equal(nrrd.read(str(again))[0], layers)
    assert '"lung"' in fail(*fill_arguments(source, output, "--label", "lung"))
    assert "(liver) and label 1 (tumour), which overlap" in fail(
        *fill_arguments(source, tmp_path / "out.nii")
    )


def test_the_first_segmentation_format_is_placed_by_its_extent(tmp_path):
    header = {"space dimension": 4, "space directions": np.diag([-1, -1, 2, 1])}
    header |= {"space origin": np.array([50, 60, 70, 0]), "kinds": ["domain"] * 4}
    header |= {"Segment0_Name": "liver", "Segment0_Extent": "102 109 203 213 11 15"}
    header |= {"Segmentation_Extent": "100 123 200 219 10 20"}
    source = tmp_path / "in.seg.nrrd"
    nrrd.write(str(source), thinned(columns())[..., None], header)
    voxels, after = nrrd.read(str(fill(source, "out.seg.nrrd")))
    assert_array_equal(voxels[..., 0], columns())
    assert after["Segment0_Extent"] == "102 109 203 213 11 19"
    assert "no segment names" in succeed(*fill_arguments(source, tmp_path / "out.nii"))
    assert_allclose(nib.load(tmp_path / "out.nii").affine[:3, 3], [-50, -140, 90])


def test_a_series_is_filled_frame_by_frame(tmp_path):
    frames = np.stack([columns(), columns()[::-1]], axis=-1)
    source = save(tmp_path / "in.nii.gz", thinned(frames))
    assert_array_equal(nib.load(fill(source, "out.nii.gz")).dataobj, frames)
    image = save(tmp_path / "image.nii", np.ones(frames.shape, np.float32) * [1, 2])
    output = fill(source, "out.nii.gz", "--image", image, "--intensity-range", "2,2")
    assert_array_equal(nib.load(output).dataobj, np.where([0, 1], frames, thinned(frames)))
    single = save(tmp_path / "single.nii", columns())
    assert "2 frames" in fail(*fill_arguments(single, output, "--image", image))


def read_independently(path):
    if ".nii" in path.name or ".hdr" in path.name:
        image = nib.load(path)
        return np.asarray(image.dataobj), image.affine.tolist()
    image = sitk.ReadImage(path)
    geometry = image.GetOrigin() + image.GetSpacing() + image.GetDirection()
    return sitk.GetArrayFromImage(image), geometry


@pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="../shared/formats is not there")
def test_files_of_real_programs_come_out_unchanged_or_are_refused(tmp_path):
    reasons = ("is not named as", "is 2D", "whole numbers", "components", "voxel file")
    copied = 0
    for source in sorted((SHARED / "formats").glob("*/*")):
        if source.suffix in (".itksnap", ".dcm") or "_bz2" in source.name:  # tested elsewhere
            continue
        output = tmp_path / source.name
        done = run(*fill_arguments(source, output, "--label", "123456"))
        if done.returncode:
            assert done.returncode == 1 and len(done.stderr.splitlines()) == 1, done.stderr
            assert source.name in done.stderr and any(r in done.stderr for r in reasons), (
                done.stderr
            )
            continue
        (before, geometry), (after, kept) = read_independently(source), read_independently(output)
        assert np.array_equal(after, before) and after.dtype == before.dtype, source
        assert (kept, done.stderr) == (geometry, ""), source
        copied += 1
    assert copied >= 40
