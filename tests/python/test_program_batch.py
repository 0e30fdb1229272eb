"""`slicefill batch`, alone and on a Dask cluster on this machine."""

import csv
import os
import re
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import nrrd
import numpy as np
import pydicom
import pytest
from dicom_support import circle, make_series, make_structure_set, rasterise
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from program_support import PROGRAM, columns, fail, load, run, save, succeed, thinned

from slicefill import cluster


def make_cohort(root, count, labels=None):
    """As nnU-Net lays it out."""
    labels = thinned(columns()) if labels is None else labels
    for folder in ("labelsTr", "imagesTr"):
        (root / folder).mkdir(parents=True)
    for n in range(count):
        save(root / "labelsTr" / f"case{n}.nii.gz", labels)
        save(root / "imagesTr" / f"case{n}_0000.nii.gz", np.full(labels.shape, n, np.int16))
    return root


def rows_in(folder) -> list[dict]:
    with (folder / "summary.csv").open(newline="") as summary:
        return list(csv.DictReader(summary))


def ages(folder) -> dict:
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.nii.gz")}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.fixture
def cohort(tmp_path):
    return make_cohort(tmp_path / "cohort", 4)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def batch(labels, out, *more) -> tuple:
    return ("batch", labels, "--output", out, "--method", "smooth", *more)


def test_each_case_gets_its_own_scan_and_bad_cases_stop_no_others(cohort, out):
    (cohort / "labelsTr" / "case0.nii.gz").write_bytes(b"damaged")
    (cohort / "labelsTr" / "._case1.nii.gz").write_bytes(b"left by macOS")
    (cohort / "imagesTr" / "case1_0000.nii.gz").unlink()
    (cohort / "imagesTr" / "case2_0000.nii.gz").unlink()
    modalities = np.ones((*columns().shape, 2), np.int16) * np.int16([2, 9])
    save(cohort / "imagesTr" / "case2.nii.gz", modalities)  # as in the Decathlon
    done = run(*batch(cohort, out, "--intensity-range", "2,2"))
    assert done.returncode == 1 and "2 of 4 cases failed" in done.stderr
    assert "[4/4] case3.nii.gz" in done.stdout
    assert_array_equal(load(out / "case2.nii.gz")[0], columns())
    assert_array_equal(load(out / "case3.nii.gz")[0], thinned(columns()))
    rows = rows_in(out)
    assert [row["status"] for row in rows] == ["failed", "failed", "unfilled", "filled"]
    assert "truncated" in rows[0]["note"] and "has no scan" in rows[1]["note"]
    assert int(rows[3]["filled_voxels"]) == np.count_nonzero(columns() - thinned(columns()))
    assert sorted(ages(out)) == ["case2.nii.gz", "case3.nii.gz"]


def test_cases_are_ranked_by_doubt_also_after_resuming(cohort, out):
    restless = thinned(columns())
    restless[:, :, 5] = np.roll(restless[:, :, 5], (2, 4), (0, 1))
    save(cohort / "labelsTr" / "case2.nii.gz", restless)
    arguments = "batch", cohort / "labelsTr", "--output", out, "--threads", "1"
    succeed(*arguments)
    rows = rows_in(out)
    assert rows[0]["case"] == "case2.nii.gz" and float(rows[0]["doubt"]) > float(rows[1]["doubt"])
    assert rows[0]["draw_next"].startswith("label")
    assert "0 done now, 4 before" in succeed(*arguments)
    assert rows_in(out) == rows


def test_only_what_changed_is_done_again_and_corrections_are_safe(cohort, out, tmp_path):
    succeed(*batch(cohort, out))
    save(cohort / "labelsTr" / "case1.nii.gz", thinned(columns()) * 2)
    (out / "case2.nii.gz").unlink()
    assert "2 done now, 2 before" in succeed(*batch(cohort, out))
    assert_array_equal(load(out / "case1.nii.gz")[0], columns() * 2)

    corrected = columns()
    corrected[2:10, 14:19, 3] = 1
    save(out / "case0.nii.gz", corrected)
    done = run(*batch(cohort, out, "--method", "sbi"))
    assert "3 done now" in done.stdout and "--refill" in done.stderr
    assert_array_equal(load(out / "case0.nii.gz")[0], corrected)
    succeed(*batch(out, out, "--refill"))
    again = load(out / "case0.nii.gz")[0]
    assert_array_equal(again[:, :, 3], corrected[:, :, 3])
    assert again[:, :, 2].sum() > corrected[:, :, 2].sum()


def done_now(*arguments) -> int:
    return int(re.search(r"(\d+) done now", succeed(*arguments))[1])


def keeping_times(path, change):
    before = path.stat()
    change()
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_copied_cohort_is_not_filled_again(cohort, out, tmp_path):
    succeed(*batch(cohort, out))
    copies = [
        shutil.copytree(each, tmp_path / "copy" / each.name, copy_function=shutil.copyfile)
        for each in (cohort, out)
    ]
    assert done_now(*batch(*copies)) == 0


@pytest.mark.parametrize("ending", [".nii", ".mhd"])
@pytest.mark.parametrize("changed", ["labels", "image"])
def test_new_content_under_old_names_and_times_is_filled_again(ending, changed, tmp_path, out):
    given = {"labels": thinned(columns()), "image": np.ones(columns().shape, np.int16)}
    for name, voxels in given.items():
        save(tmp_path / f"raw-{name}{ending}", voxels)
    (cases := tmp_path / "cases.csv").write_text(
        f"labels,image\nraw-labels{ending},raw-image{ending}"
    )
    assert [done_now(*batch(cases, out)) for _ in range(2)] == [1, 0]
    path = tmp_path / f"raw-{changed}{ending}"
    keeping_times(path, lambda: save(path, given[changed] * 2))
    assert done_now(*batch(cases, out)) == 1


def test_a_row_that_names_another_file_is_filled_again(tmp_path, out):
    first = save(tmp_path / "1.nii", thinned(columns()))
    shutil.copystat(first, save(tmp_path / "2.nii", thinned(columns()) * 2))
    for factor in (1, 2):
        (tmp_path / "cases.csv").write_text(f"labels,output\n{factor}.nii,a.nii\n")
        succeed(*batch(tmp_path / "cases.csv", out))
        assert_array_equal(load(out / "a.nii")[0], columns() * factor)


@pytest.mark.parametrize("named", ["folder", "file"])
def test_a_series_whose_slices_change_is_filled_again(named, tmp_path, out):
    series = make_series(tmp_path / "ct")
    make_structure_set(tmp_path / "rs", series, {"a": [circle(20, 20, 6.3, z) for z in (1, 5)]})
    slices = sorted(
        series.folder.iterdir(), key=lambda path: pydicom.dcmread(path).ImagePositionPatient[2]
    )
    scan = series.folder if named == "folder" else slices[3]
    (cases := tmp_path / "cases.csv").write_text(f"labels,image\nrs,{scan}\n")
    last = slices[-1].rename(tmp_path / "late")
    assert [done_now(*batch(cases, out)) for _ in range(2)] == [1, 0]
    keeping_times(series.folder, lambda: last.rename(slices[-1]))
    assert done_now(*batch(cases, out)) == 1
    other = pydicom.dcmread(slices[2])
    other.PixelData = bytes(len(other.PixelData))
    keeping_times(slices[2], lambda: other.save_as(slices[2]))
    assert [done_now(*batch(cases, out)) for _ in range(2)] == [1, 0]


def test_each_option_that_shapes_the_result_makes_it_stale(tmp_path, out):
    cohort = make_cohort(tmp_path / "cohort", 1)
    options = []
    for more in (
        "--threads 1",
        "--join 1",
        "--exclude 7",
        "--label 1",
        "--over 7",
        "--axis z",
        "--slices 1,5,9",
        "--intensity-range 0,0",
        "--method sbi",
    ):
        options += more.split()
        assert [done_now(*batch(cohort, out, *options)) for _ in range(2)] == [1, 0], more
    assert done_now(*batch(cohort, out, *options, "--threads", "2", "--force")) == 0


def correct(path):
    corrected = load(path)[0]
    corrected[2:10, 14:19, 3] = 1
    keeping_times(path, lambda: save(path, corrected))
    return corrected


def test_an_edited_output_is_listed_and_replaced_only_by_force(cohort, out):
    succeed(*batch(cohort, out))
    corrected = correct(out / "case0.nii.gz")
    assert done_now(*batch(cohort, out)) == 0
    row = rows_in(out)[-1]
    assert (row["case"], row["status"]) == ("case0.nii.gz", "edited") and "--refill" in row["note"]
    assert_array_equal(load(out / "case0.nii.gz")[0], corrected)
    assert done_now(*batch(cohort, out, "--force")) == 1
    assert_array_equal(load(out / "case0.nii.gz")[0], columns())


def test_a_refill_in_place_resumes_and_sees_each_new_correction(cohort, out):
    succeed(*batch(cohort, out))
    assert [done_now(*batch(out, out, "--refill")) for _ in range(2)] == [4, 0]
    correct(out / "case1.nii.gz")
    assert done_now(*batch(out, out, "--refill")) == 1


def test_each_case_can_get_a_page_which_is_made_again_if_lost(cohort, out):
    succeed(*batch(cohort, out))
    assert done_now(*batch(cohort, out, "--html")) == 4
    (out / "case1.nii.gz.html").unlink()
    assert done_now(*batch(cohort, out, "--html")) == 1
    page = (out / "case1.nii.gz.html").read_text()
    assert "case1.nii.gz" in page and "data:image" in page


def test_a_name_to_exclude_need_not_be_in_every_case(cohort, out):
    header = {"Segment0_ID": "a", "Segment0_Name": "Body", "Segment0_LabelValue": "7"}
    nrrd.write(str(cohort / "labelsTr" / "named.seg.nrrd"), thinned(columns()), header)
    succeed(*batch(cohort / "labelsTr", out, "--exclude", "Body"))
    for row in rows_in(out):
        is_named = row["case"] == "named.seg.nrrd"
        assert ('no label named "Body"' in row["note"]) != is_named
        assert int(row["filled_slices"]) == (6 if is_named else 12)


def test_the_help_lists_only_what_batch_takes(tmp_path):
    listed = set(re.findall(r"^ +(?:-., )?(--[a-z-]+)", succeed("batch", "--help"), re.MULTILINE))
    assert {"--join", "--exclude", "--force"} <= listed
    assert not listed & {"--preview", "--report", "--uncertainty", "--layer", "--refill-from"}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_batch_resumes(stop, tmp_path, out):
    labels = np.tile(columns(), (8, 8, 1))
    arguments = batch(make_cohort(tmp_path / "cohort", 30, thinned(labels)), out, "--threads", "1")
    with subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(stop)
    assert process.returncode == -stop
    first = ages(out)["case0.nii.gz"]
    assert len(ages(out)) < 30
    succeed(*arguments)
    assert ages(out)["case0.nii.gz"] == first and len(rows_in(out)) == 30
    for name in ages(out):
        assert_array_equal(load(out / name)[0], labels)


@pytest.mark.parametrize(
    ("mark", "encoding"), [(",", "utf-8"), (";", "utf-8-sig"), ("\t", "utf-8")]
)
def test_a_list_as_spreadsheets_save_it(mark, encoding, tmp_path, out):
    for folder in ('=a, "b"; é', "c"):
        (tmp_path / folder).mkdir()
        save(tmp_path / folder / "labels.nii", thinned(columns()))
    series = make_series(tmp_path / "ct")
    make_structure_set(tmp_path / "rs", series, {"a": [circle(20, 20, 6.3, z) for z in (1, 5)]})
    with (tmp_path / "cases.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=mark).writerows(
            [
                ["Labels", "Who", "Image", "Output"],
                ['=a, "b"; é/labels.nii'],
                ["", "", "", ""],
                [tmp_path / "c" / "labels.nii", "me", "", "c.mha"],
                ["rs", "", "ct"],
            ]
        )
    succeed(*batch(tmp_path / "cases.csv", out))
    assert [row["case"] for row in rows_in(out)] == ['\'=a, "b"; é/labels.nii', "c.mha", "rs.dcm"]
    assert_array_equal(load(out / '=a, "b"; é' / "labels.nii")[0], columns())
    assert_array_equal(load(out / "c.mha")[0], columns())
    assert rasterise(out / "rs.dcm", "a")[20, 20, 1:6].all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "first row"),
        ("a.nii,b.nii\n", "first row"),
        ("labels\n", "lists no cases"),
        ('labels\n"a.nii\n', "stray quote"),
        ("labels,image\n,b.nii\n", "no labels in row 2"),
        ("labels\na.nii\n./a.nii\n", "two cases"),
        ("labels,output\na.nii,../a.nii\n", "within --output"),
    ],
)
def test_a_bad_list_is_refused(text, cause, tmp_path, out):
    (tmp_path / "cases.csv").write_text(text)
    assert cause in fail(*batch(tmp_path / "cases.csv", out))
    assert not out.exists()


def test_no_case_replaces_the_input_of_another(cohort):
    folder = cohort / "labelsTr"
    (folder / "cases.csv").write_text(
        "labels,output\ncase0.nii.gz,case1.nii.gz\ncase1.nii.gz,x.nii"
    )
    assert "is an input" in run(*batch(folder / "cases.csv", folder)).stderr
    assert_array_equal(load(folder / "case1.nii.gz")[0], thinned(columns()))


def test_a_cluster_survives_the_death_of_a_worker(tmp_path, out):
    labels = np.tile(columns(), (8, 8, 1))
    cohort = make_cohort(tmp_path / "cohort", 32, thinned(labels))
    (cohort / "labelsTr" / "case5.nii.gz").write_bytes(b"damaged")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path / "dask",
        ) as workers,
        Client(workers) as client,
        ThreadPoolExecutor() as caller,
    ):
        processes = client.run(os.getpid)
        settings = {"options": ["--method", "smooth"], "shards": 8, "program": PROGRAM}
        result = caller.submit(cluster.batch, client, cohort, out, **settings)
        wait_for(lambda: ages(out) or result.done())
        busy = max(client.processing().items(), key=lambda worker: len(worker[1]))[0]
        os.kill(processes[busy], signal.SIGKILL)
        assert not result.done()
        rows = result.result(timeout=100)
        with pytest.raises(RuntimeError, match="neither a folder nor"):
            cluster.batch(client, tmp_path / "absent", out, shards=1, program=PROGRAM)
    assert [row["status"] for row in rows] == ["failed"] + ["filled"] * 31
    for row in rows[1:]:
        assert_array_equal(load(out / row["case"])[0], labels)
