"""A patient goes from Orthanc to the node, and arrives back in Orthanc filled."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from dicom_support import violations, write
from node_support import make_patient
from program_support import BUILD, SHARED, load, succeed
from tools_support import call

ORTHANC = BUILD / "orthanc/usr/sbin/Orthanc"
ISOLATED = ("unshare", "--map-root-user", "--net")


def round_trip(patient: Path, work: Path) -> Path:
    if not ORTHANC.exists():
        pytest.skip("tools/orthanc has not been run")
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("Orthanc cannot be given a network of its own here")
    script = Path(__file__).with_name("orthanc_round_trip.py")
    call(*ISOLATED, sys.executable, script, ORTHANC, patient, work)
    return work / "result.dcm"


def test_a_phantom_comes_back(tmp_path):
    images, drawn = make_patient(tmp_path)
    (tmp_path / "sent").mkdir()
    for n, dataset in enumerate([*images, drawn]):
        write(dataset, tmp_path / f"sent/{n}")
    result = round_trip(tmp_path / "sent", tmp_path)
    assert len(pydicom.dcmread(result).ROIContourSequence[0].ContourSequence) == 9
    assert not violations(result)


@pytest.mark.skipif(not (SHARED / "dicom").is_dir(), reason="../shared is not there")
@pytest.mark.parametrize("name", ["mim_mr_sarcoma/rtstruct.dcm", "mirp_ct_sarcoma/RS.dcm"])
def test_a_thinned_real_patient_comes_back_like_the_original(tmp_path, name):
    original = SHARED / "dicom" / name
    patient = Path(
        shutil.copytree(original.parent, tmp_path / "sent", copy_function=shutil.copyfile)
    )
    thinned = pydicom.dcmread(original)
    for drawing in thinned.ROIContourSequence:  # each has one contour on a slice
        contours = sorted(drawing.ContourSequence, key=lambda own: np.mean(own.ContourData[2::3]))
        drawing.ContourSequence = [*contours[:-1:3], contours[-1]]
    thinned.save_as(patient / original.name)
    result = round_trip(patient, tmp_path)
    # One patient's Study ID is too long, and has to stay that of its images.
    assert bool(violations(result)) == (len(thinned.StudyID) > 16)
    assert all("Study ID" in line or "invalid data values" in line for line in violations(result))
    for structure in thinned.StructureSetROISequence:
        masks = []
        for source in (original, result):
            more = ("--image", original.parent, "--label", structure.ROIName)
            succeed("convert", source, tmp_path / "mask.nii", *more)
            masks.append(load(tmp_path / "mask.nii")[0] > 0)
        assert np.array_equal(*(mask.any((0, 1)) for mask in masks))
        assert 2 * (masks[0] & masks[1]).sum() / (masks[0].sum() + masks[1].sum()) > 0.9
