"""The program as a CLI module, called as Slicer builds a command line from its description."""

import re
import subprocess
import xml.etree.ElementTree as ET

import nrrd
import numpy as np
import pytest
from denser_support import abdomen, write_model
from mesh_support import read_mesh
from numpy.testing import assert_array_equal
from program_support import PROGRAM, columns, load, save, thinned

MODULES = PROGRAM.parents[1] / "lib" / "slicefill-slicer"


def call(module, *arguments) -> subprocess.CompletedProcess:
    command = [MODULES / module, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def describe(module) -> dict[str, ET.Element]:
    done = call(module, "--xml")
    text = done.stdout
    assert (done.returncode, done.stderr, text[:5]) == (0, "", "<?xml")
    root = ET.fromstring(text)
    assert root.tag == "executable"
    assert all(root.findtext(field) for field in ("title", "category", "description", "version"))
    return {element.findtext("name"): element for element in root.findall("parameters/*[name]")}


@pytest.fixture(scope="module")
def parameters():
    return describe("slicefill")


@pytest.fixture
def files(tmp_path) -> dict:
    contours = save(tmp_path / "contours.nrrd", thinned(columns()))
    return {"contours": contours, "filled": tmp_path / "filled.nrrd", "method": "smooth"}


def apply(parameters, values, module="slicefill"):
    """Returns the finished process and the file of return parameters."""
    returned = next(iter(values.values())).with_name("returned.params")
    flagged, indexed = [], []
    for name, element in parameters.items():
        value = values.get(name, element.findtext("default"))
        if element.findtext("index"):
            indexed.append(value)
        elif element.tag == "boolean":
            flagged += ["--" + element.findtext("longflag")] * (value == "true")
        elif element.findtext("longflag") and value:
            flagged += ["--" + element.findtext("longflag"), value]
    return call(module, "--returnparameterfile", returned, *flagged, *indexed), returned


def summary_of(done, returned) -> str:
    """Checks the tags round a run that succeeded."""
    assert (done.returncode, done.stderr) == (0, "")
    tags = ET.fromstring(f"<output>{done.stdout}</output>")
    assert (tags[0].tag, tags[-1].tag) == ("filter-start", "filter-end")
    shares = [float(tag.text) for tag in tags.findall("filter-progress")]
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    return re.fullmatch(r"summary = (.*)\n", returned.read_text())[1]


@pytest.mark.parametrize("ending", ["", "_upsample", "_ducts", "_surface"])
def test_each_parameter_is_described(ending):
    parameters = describe("slicefill" + ending)
    for element in parameters.values():
        assert element.get("reference", "summary") in parameters
        assert element.findtext("label")
        assert element.findtext("description")
        if element.tag.endswith("-enumeration"):
            assert element.findtext("default") == element.findtext("element")


def test_apply_fills_with_progress_and_returns_a_summary(parameters, files):
    assert parameters["method"].findtext("default") == "deep"
    assert re.fullmatch(
        r"Note: .* no scan; .* \| Filled .* \| label 7: drawn on z .*",
        summary_of(*apply(parameters, files)),
    )
    assert_array_equal(load(files["filled"])[0], columns())


def test_every_parameter_reaches_the_fill(parameters, files, tmp_path):
    drawn = thinned(columns())
    drawn[4, 5, 2] = 3
    save(files["contours"], drawn)
    files["scan"] = save(tmp_path / "scan.nrrd", columns(np.int16))
    files |= {"over": "3", "axis": "z", "slices": "1,5", "device": "cpu"}
    files |= {"labels": "1,7", "exclude": "7", "join": "1", "extend": "false"}
    assert set(parameters) - set(files) == {"summary"}
    assert apply(parameters, files)[0].returncode == 0
    drawn[:, :, 2:5] = columns()[:, :, 2:5] == 1
    assert_array_equal(load(files["filled"])[0], drawn)
    files |= {"extend": "true", "filled": tmp_path / "extended.nrrd"}
    assert apply(parameters, files)[0].returncode == 0
    assert (load(files["filled"])[0][:, :, 6] == 1).any()


def test_a_segment_named_like_a_tag_stays_text(parameters, files):
    name = "<filter-progress>9</filter-progress>"
    header = {"Segment0_ID": "a", "Segment0_Name": name, "Segment0_LabelValue": "1"}
    nrrd.write(str(files["contours"]), thinned(columns()), header)
    done, returned = apply(parameters, files)
    assert name not in done.stdout
    assert name in "".join(ET.fromstring(f"<output>{done.stdout}</output>").itertext())
    assert name in returned.read_text()


def test_a_failure_is_one_line_and_writes_nothing(parameters, files):
    files["contours"].write_text("NRRD0004\n")
    done, returned = apply(parameters, files)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert not returned.exists()
    assert not files["filled"].exists()


def apply_all(module, values) -> str:
    parameters = describe(module)
    assert set(parameters) - set(values) == {"summary"}
    return summary_of(*apply(parameters, values, module))


def test_the_surface_module(tmp_path):
    values = {"contours": save(tmp_path / "a.nrrd", columns()), "surface": tmp_path / "a.vtp"}
    assert "| label 7: " in apply_all("slicefill_surface", values | {"labels": "7"})
    assert len(read_mesh(values["surface"]).shell_volumes()) == 1


def test_the_upsample_module(tmp_path):
    values = {"scan": save(tmp_path / "a.nrrd", columns(np.int16)), "denser": tmp_path / "b.nrrd"}
    more = {"factor": "4", "axis": "y", "device": "cpu", "model": write_model(tmp_path / "m")}
    assert apply_all("slicefill_upsample", values | more).startswith("Generated 57 slices")
    assert_array_equal(load(values["denser"])[0][:, ::4], columns())


def test_the_ducts_module(tmp_path):
    (scan, liver), axial = abdomen(), np.diag([1.0, 1, 4, 1])
    values = {"scan": save(tmp_path / "a.nrrd", scan.T, axial), "surface": tmp_path / "a.vtp"}
    values |= {"tree": tmp_path / "b.nrrd", "denser": tmp_path / "c.nrrd"}
    values |= {"mask": save(tmp_path / "d.nrrd", np.uint8(3) * liver.T, axial), "maskLabels": "3"}
    values |= {"model": write_model(tmp_path / "m")}
    more = {"target": "vessels", "factor": "2", "axis": "z", "device": "cpu"}
    assert " mL of vessels in 1 piece" in apply_all("slicefill_ducts", values | more)
    assert load(values["tree"])[0].shape == load(values["denser"])[0].shape
    assert len(read_mesh(values["surface"]).triangles) > 0
