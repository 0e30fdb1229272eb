"""The program as a CLI module, called as Slicer builds a command line from its description."""

import re
import xml.etree.ElementTree as ET

import nrrd
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from program_support import columns, load, run, save, succeed, thinned


@pytest.fixture(scope="module")
def parameters() -> dict[str, ET.Element]:
    text = succeed("--xml")
    assert text.startswith("<?xml")
    root = ET.fromstring(text)
    assert root.tag == "executable"
    assert all(root.findtext(field) for field in ("title", "category", "description", "version"))
    return {element.findtext("name"): element for element in root.findall("parameters/*[name]")}


@pytest.fixture
def files(tmp_path) -> dict:
    contours = save(tmp_path / "contours.nrrd", thinned(columns()))
    return {"contours": contours, "filled": tmp_path / "filled.nrrd", "method": "smooth"}


def apply(parameters, values):
    """Returns the finished process and the file of return parameters."""
    returned = values["filled"].with_name("returned.params")
    flagged, indexed = [], []
    for name, element in parameters.items():
        value = values.get(name, element.findtext("default"))
        if element.findtext("index"):
            indexed.append(value)
        elif element.findtext("longflag") and value:
            flagged += ["--" + element.findtext("longflag"), value]
    return run("--returnparameterfile", returned, *flagged, *indexed), returned


def test_each_parameter_is_described(parameters):
    for element in parameters.values():
        assert element.findtext("label")
        assert element.findtext("description")
        if element.tag == "string-enumeration":
            assert element.findtext("default") == element.findtext("element")
    assert parameters["filled"].get("reference") == "contours"
    assert parameters["method"].findtext("default") == "deep"


def test_apply_fills_with_progress_and_returns_a_summary(parameters, files):
    done, returned = apply(parameters, files)
    assert (done.returncode, done.stderr) == (0, "")
    assert_array_equal(load(files["filled"])[0], columns())
    tags = ET.fromstring(f"<output>{done.stdout}</output>")
    assert (tags[0].tag, tags[-1].tag) == ("filter-start", "filter-end")
    shares = [float(tag.text) for tag in tags.findall("filter-progress")]
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert re.fullmatch(r"summary = Filled .* \| label 7: drawn on z .*\n", returned.read_text())


def test_every_parameter_reaches_the_fill(parameters, files, tmp_path):
    drawn = thinned(columns())
    drawn[4, 5, 2] = 3
    save(files["contours"], drawn)
    files["scan"] = save(tmp_path / "scan.nrrd", columns(np.int16))
    files |= {"labels": "1", "over": "3", "axis": "z", "slices": "1,5", "device": "cpu"}
    assert set(parameters) - set(files) == {"summary"}
    assert apply(parameters, files)[0].returncode == 0
    drawn[:, :, 2:5] = columns()[:, :, 2:5] == 1
    assert_array_equal(load(files["filled"])[0], drawn)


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
