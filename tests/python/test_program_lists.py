"""A list of cases gives the same cases however it was saved, or a message with the cause."""

import csv
import io
import unicodedata

import pytest
from dicom_support import make_series
from program_support import columns, fail, save, succeed, thinned

NAME = "Zoë 1"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / NAME).mkdir()
    save(tmp_path / NAME / "a.nii", thinned(columns()))
    save(tmp_path / NAME / "ct.nii", columns())
    return tmp_path


def listing(folder, text, encoding="utf-8"):
    (folder / "cases.csv").write_bytes(text.encode(encoding))
    return "batch", folder / "cases.csv", "--list"


def cases_in(folder, *given):
    return list(csv.reader(io.StringIO(succeed(*listing(folder, *given)))))[1:]


@pytest.mark.parametrize(
    "text",
    [
        "labels,image\nP/a.nii,P/ct.nii",
        "sep=;\r\nlabels;image\r\nP\\a.nii;.\\P\\ct.nii\r\n",
        "\ufeffsep=|\nImage|Labels\nP/ct.nii|P/a.nii\n",
        "Cohort 2024, second try;;\n;;\nLabel_path;Image file;\nP/a.nii;P/ct.nii;\n;;\n",
        "labels\tScan\rP/a.nii\tP/ct.nii\r",
        'labels , image\n"""P\\a.nii""",\u00a0P/ct.nii \n',
        "label,labels,image,scan\nliver,P/a.nii,P/ct.nii,other.nii\n",
        "labels,image\n\nP/a.nii,P/ct.nii\nlabels,image\n",
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_the_same_case_as_people_save_it(text, form, folder):
    typed = text.replace("P", unicodedata.normalize(form, NAME))
    expected = [str(folder / NAME / "a.nii"), str(folder / NAME / "ct.nii"), "a.nii"]
    assert cases_in(folder, typed) == [expected]


@pytest.mark.parametrize(
    ("headings", "scan"), [("labels,CT", "P/ct.nii"), ("labels", "gone.mha"), ("labels,x", "dicom")]
)
def test_scans_under_another_heading_are_not_lost(headings, scan, folder):
    make_series(folder / "dicom")
    scan = scan.replace("P", NAME)
    message = fail(*listing(folder, f"{headings}\n{NAME}/a.nii,{scan}\n"))
    assert "no column image" in message and scan in message
    assert cases_in(folder, f"labels,other,image\n{NAME}/a.nii,{scan},\n")[0][1] == ""


def test_columns_of_notes_are_passed_over_in_any_encoding(folder):
    save(folder / "b.nii", columns())
    assert cases_in(folder, f"patient,labels,scan\n{NAME},{NAME}/a.nii,2\n")[0][1] == ""
    assert cases_in(folder, "labels;who\nb.nii;Zoë\n", "cp1252")[0][2] == "b.nii"


def test_an_output_may_have_backslashes_too(folder):
    assert cases_in(folder, f"labels,output\n{NAME}/a.nii,one\\b.nii\n")[0][2] == "one/b.nii"
    assert "within --output" in fail(*listing(folder, "labels,output\na.nii,..\\b.nii\n"))


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (f"labels\n{NAME}/a.nii\n", "cp1252", 'not UTF-8; save it as "CSV UTF-8"'),
        (f"labels\n{NAME}/a.nii\n", "utf-16", "is UTF-16"),
        ("labels\nC:\\data\\a.nii\n", "utf-8", "C:\\data\\a.nii: is on a Windows drive"),
        (f"labels,image\n{NAME}/a.nii,\\\\pacs\\ct.nii\n", "utf-8", "drive or share"),
        ("labels,image,Image\na.nii,b.nii,c.nii\n", "utf-8", "two columns for image, 2 and 3"),
        ("sep=,\r\nlabels,image\r\n\r\n,b.nii\r\n", "utf-8", "no labels in row 4"),
    ],
)
def test_the_true_cause_is_named(text, encoding, cause, folder):
    assert cause in fail(*listing(folder, text, encoding))


def test_what_is_printed_is_a_list_that_batch_takes(folder):
    (folder / NAME / "a.nii").rename(folder / NAME / "labels.nii")
    (folder / NAME / "ct.nii").rename(folder / NAME / "image.nii")
    printed = succeed("batch", folder, "--list")
    assert "image.nii" in printed and succeed(*listing(folder, printed)) == printed
