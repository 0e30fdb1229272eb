"""The node between a planning system's export and its import."""

import os
import re
import resource
import signal
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pydicom
import pytest
from dicom_support import (
    circle,
    contour,
    drawing_of,
    points_of,
    rasterise,
    slice_of,
    tool,
    violations,
    write,
)
from node_support import (
    DRAWN,
    LOOPBACK,
    Node,
    Planning,
    changed,
    make_patient,
    references_of,
    wait_for,
)
from program_support import fail, succeed
from pydicom.uid import RLELossless, RTPlanStorage, generate_uid

ALL_SLICES = list(range(1, 10))
# Two lesions that taper towards each other, and are not joined unless a rule says so.
APART = [circle(10, 10, 8 - 3 * n, n) for n in range(3)]
APART += [circle(32, 28, 2 + 3 * n, 8 + n) for n in range(3)]


@pytest.fixture
def planning():
    system = Planning()
    yield system
    system.close()


@pytest.fixture
def node(tmp_path):
    own = Node(tmp_path)
    yield own
    own.kill()
    print(own.log if own.process else "")
    secrets = ("Jane", "Müller", "Secretoma", "2.25.", "1.2.826.")
    assert not own.process or not any(secret in own.log for secret in secrets)


@pytest.fixture
def running(node, planning):
    return node.configure(planning.start().port).start()


@pytest.fixture
def patient(tmp_path):
    return make_patient(tmp_path)


def slices_of(dataset, name: str = "Secretoma") -> list[int]:
    return sorted({slice_of(own) for own in drawing_of(dataset, name).ContourSequence})


def make_older(folder: Path, hours: float) -> None:
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - 3600 * hours,) * 2)


@pytest.mark.parametrize("place", [0, 5, 11])
def test_a_patient_sent_in_any_order_comes_back_as_fill_makes_it(
    running, planning, patient, tmp_path, place
):
    images, drawn = patient
    images = [images[n] for n in np.random.default_rng(place).permutation(len(images))]
    plan = changed(drawn, SOPClassUID=RTPlanStorage, Modality="RTPLAN", SOPInstanceUID="2.25.9")
    for part in ([plan, *images[:place]], [drawn, *images[place:]]):
        running.send(*part)
    result = planning.wait()
    assert (result.StructureSetLabel, result.PatientID) == ("FILLED plan", "ID-Jane")
    received = write(result, tmp_path / "received.dcm")
    succeed("fill", tmp_path / "Jane", "-o", tmp_path / "direct.dcm", "-m", "smooth")
    assert slices_of(result) == ALL_SLICES
    assert np.array_equal(
        *(rasterise(own, "Secretoma") for own in (received, tmp_path / "direct.dcm"))
    )
    assert violations(received) <= violations(tmp_path / "Jane/set")
    assert "Secretoma" in running.page("ID-Jane plan FILLED")
    running.wait_until_done()
    wait_for(lambda: not running.stored("."))
    assert len(planning.received) == 1
    kept = b"".join(path.read_bytes() for path in running.spool.rglob("*") if path.is_file())
    assert kept == b""


def test_what_older_planning_systems_leave_out_is_added(running, planning, patient, tmp_path):
    images, drawn = patient
    for keyword in ("OperatorsName", "FrameOfReferenceUID", "PositionReferenceIndicator"):
        drawn.pop(keyword, None)
    references_of(drawn).ContourImageSequence = [pydicom.Dataset()]
    running.send(*images, drawn)
    result = planning.wait()
    assert not violations(write(result, tmp_path / "received.dcm"))
    assert result.FrameOfReferenceUID == images[0].FrameOfReferenceUID
    assert len(references_of(result).ContourImageSequence) == len(images)


def test_compressed_images_are_taken(running, planning, patient):
    images, drawn = patient
    for image in images:
        image.compress(RLELossless, generate_instance_uid=False)
    running.send(*images, drawn, syntax=RLELossless)
    assert slices_of(planning.wait()) == ALL_SLICES


def test_a_set_that_lists_only_its_contoured_images_waits_for_the_others(
    running, planning, patient
):
    images, drawn = patient
    listed = references_of(drawn)
    listed.ContourImageSequence = listed.ContourImageSequence[1::4]
    link = running.call()
    for dataset in (drawn, *images[1::4]):
        link.send_c_store(dataset)
    # Another patient gets all the way through meanwhile.
    others, other_set = make_patient(running.spool.parent, "Other")
    running.send(*others, other_set)
    assert planning.wait().PatientID == "ID-Other"
    for image in images:
        link.send_c_store(image)
    link.release()
    assert slices_of(planning.wait(2)) == ALL_SLICES


def test_images_with_new_uids_are_used_once_they_span_the_contours(node, planning, patient):
    images = [changed(image, SOPInstanceUID=generate_uid()) for image in patient[0]]
    node.configure(planning.start().port, limits="wait-seconds = 1").start()
    node.send(patient[1], *images[:7])
    assert planning.wait().StructureSetLabel == "NOT FILLED"
    node.send(*images[7:])
    assert slices_of(planning.wait(2)) == ALL_SLICES


def test_a_result_on_images_with_new_uids_can_be_corrected(running, planning, patient):
    images = [changed(image, SOPInstanceUID=generate_uid()) for image in patient[0]]
    running.send(patient[1], *images)
    result = changed(planning.wait(), SOPInstanceUID=generate_uid())
    drawing_of(result, "Secretoma").ContourSequence.append(contour(circle(20, 18, 5, 10)))
    running.send(*images, result)
    assert slices_of(planning.wait(2)) == [*ALL_SLICES, 10]


def test_twenty_patients_at_once_all_come_back_once(running, planning, tmp_path):
    patients = [make_patient(tmp_path, f"P{n}") for n in range(20)]
    links = [running.call() for _ in patients]

    def send(link, files):
        statuses = {link.send_c_store(dataset).Status for dataset in (files[1], *files[0])}
        link.release()
        return statuses

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(send, links, patients)) == [{0}] * 20
    running.wait_until_done()
    results = {own.PatientID: own for own in planning.received}
    assert len(planning.received) == len(results) == 20
    for images, drawn in patients:
        result = results[drawn.PatientID]
        assert slices_of(result) == ALL_SLICES
        assert references_of(result).SeriesInstanceUID == images[0].SeriesInstanceUID


def test_rules_decide_by_name_and_type_and_the_first_wins(node, planning, tmp_path):
    structures = dict.fromkeys(["Couch", "z_help"], DRAWN["Secretoma"])
    images, drawn = make_patient(tmp_path, drawn=structures | {"RÜCKENMARK": APART})
    drawn.RTROIObservationsSequence[0].RTROIInterpretedType = "SUPPORT"
    rules = (
        "[rule 1]\ntypes = support\naction = leave\n[rule 2]\nnames = Z_*, x?\naction = leave\n"
        "[rule 3]\nnames = rücken*, *help\naction = join\n"
    )
    node.configure(planning.start().port, more=rules).start().send(drawn, *images)
    result = planning.wait()
    for name in structures:
        assert drawing_of(result, name) == drawing_of(drawn, name), name
    assert slices_of(result, "RÜCKENMARK") == list(range(11))
    images, drawn = make_patient(tmp_path, "Other", {"Nodes": APART})
    node.send(drawn, *images)
    assert drawing_of(planning.wait(2), "Nodes") == drawing_of(drawn, "Nodes")


def test_a_rule_gives_a_structure_its_own_method(node, planning, tmp_path):
    sizes = ((2, 1), (9, 5), (3, 9))
    centres = {"A": 10, "B": 34}
    growing = {name: [circle(x, 19, *size) for size in sizes] for name, x in centres.items()}
    images, drawn = make_patient(tmp_path, drawn=growing)
    rules = "[rule 1]\nnames = a\ntypes = ORGAN\nmethod = sbi\n"
    rules += "[rule 2]\nnames = b\ntypes = PTV\naction = leave\n"
    node.configure(planning.start().port, more=rules).start().send(drawn, *images)
    received = write(planning.wait(), tmp_path / "received.dcm")
    for method, own in (("sbi", "A"), ("smooth", "B")):
        direct = tmp_path / f"{method}.dcm"
        succeed("fill", tmp_path / "Jane", "-o", direct, "-m", method)
        for name in centres:
            is_same = np.array_equal(rasterise(received, name), rasterise(direct, name))
            assert is_same == (name == own)


def test_a_rule_extends_only_its_own_structures(node, planning, tmp_path):
    centres = {"Organ": 11, "Target": 33}
    sizes = ((7, 4), (8, 6))
    middles = {name: [circle(x, 19, *size) for size in sizes] for name, x in centres.items()}
    images, drawn = make_patient(tmp_path, drawn=middles)
    z, y, x = np.ogrid[: len(images), : images[0].Rows, : images[0].Columns]
    bodies = np.hypot(np.hypot(abs(x - 22) - 11, y - 19), 2 * (z - 5.5)) < 8
    for image, inside in zip(images, bodies, strict=True):
        image.PixelData = (900 + 200 * inside).astype("<u2").tobytes()
    node.configure(planning.start().port, more="[rule tips]\nnames = organ\nextend = yes")
    node.start().send(drawn, *images)
    result = planning.wait()
    assert slices_of(result, "Target") == [4, 5, 6]
    assert set(slices_of(result, "Organ")) > {3, 4, 5, 6, 7}


def test_findings_show_in_the_set_and_on_its_page(running, planning, tmp_path):
    specked = [*DRAWN["Secretoma"], circle(40, 4, 0.6, 3)]
    images, drawn = make_patient(tmp_path, drawn=DRAWN | {"<Nodes>": specked, "Torn": APART})
    drawn.StructureSetROISequence[1].ROIDescription = "my own wörds"
    drawing_of(drawn, "Torn").ContourSequence[0].ContourData.pop()
    running.send(*images, drawn)
    result = planning.wait()
    assert result.StructureSetLabel == "CHECK plan"
    assert re.fullmatch("slicefill: filled; CHECK .*<Nodes>, Torn", result.SeriesDescription)
    assert "Torn is not filled" in result.StructureSetDescription
    _, nodes, torn = (own.get("ROIDescription", "") for own in result.StructureSetROISequence)
    assert "a speck" in nodes and nodes.endswith("] my own wörds") and "damaged" in torn
    assert slices_of(result) == ALL_SLICES
    page = running.page("CHECK")
    assert "Torn is not filled" in page and "&lt;Nodes&gt;" in page and "<Nodes>" not in page


def test_a_set_with_nothing_to_fill_says_so(node, planning, patient):
    node.configure(planning.start().port, more="[rule all]\nnames = *\naction = leave")
    node.start().send(*patient[0], patient[1])
    result = planning.wait()
    assert (result.StructureSetLabel, slices_of(result)) == ("NO GAPS plan", [1, 5, 9])
    assert node.page("NO GAPS")


def test_missing_images_bring_a_notice_and_then_the_result(node, planning, patient, tmp_path):
    images, drawn = patient
    node.configure(planning.start().port, limits="wait-seconds = 1").start()
    node.send(drawn, *images[:-2])
    notice = planning.wait()
    assert (notice.StructureSetLabel, notice.PatientID) == ("NOT FILLED", "ID-Jane")
    (structure,) = notice.StructureSetROISequence
    assert structure.ROIName == "NOT FILLED: 2 of its 11 images have not arrived"
    assert violations(write(notice, tmp_path / "notice.dcm")) <= violations(tmp_path / "Jane/set")
    assert "2 of its 11" in node.page("NOT FILLED")
    node.send(changed(notice, SOPInstanceUID="2.25.77"), *images[-2:])
    assert slices_of(planning.wait(2)) == ALL_SLICES
    node.wait_until_done()
    assert len(planning.received) == 2


def test_another_patients_images_are_not_used(node, planning, patient):
    node.configure(planning.start().port, limits="wait-seconds = 1").start()
    node.send(*patient[0], changed(patient[1], PatientID="someone else"))
    assert "another patient ID" in planning.wait().StructureSetROISequence[0].ROIName


def test_a_failed_case_says_why_and_is_filled_from_better_images(running, planning, patient):
    images, drawn = patient
    running.send(*images[1:], changed(images[0], PixelData=bytes(20)), drawn)
    reason = planning.wait().StructureSetDescription
    assert "too few pixels" in reason and "spool" not in reason
    assert "too few pixels" in running.page("NOT FILLED")
    running.send(images[0])
    assert slices_of(planning.wait(2)) == ALL_SLICES


def test_nothing_is_filled_twice_but_a_correction_is_followed(running, planning, patient):
    images, drawn = patient
    running.send(*images, drawn)
    result = planning.wait()
    running.wait_until_done()
    running.kill()
    running.start().send(drawn, result)
    assert running.page("SENT BEFORE")
    running.wait_until_done()
    assert len(planning.received) == 1

    corrected = changed(result)  # under the same UID, as some planning systems leave it
    contours = drawing_of(corrected, "Secretoma").ContourSequence
    contours[[slice_of(own) for own in contours].index(3)] = contour(circle(26, 19, 8, 3))
    running.send(*images, corrected)
    again = planning.wait(2)
    centres = {
        slice_of(own): points_of(own)[:, 0].mean()
        for own in drawing_of(again, "Secretoma").ContourSequence
    }
    assert centres[3] == pytest.approx(26, abs=0.01) and 21.5 < centres[2] < 25
    assert again.StructureSetLabel in ("FILLED plan", "CHECK plan")


def test_a_set_that_is_sent_again_later_is_answered_again(running, planning, patient):
    for count in (1, 2):
        running.send(*patient[0], patient[1])
        assert slices_of(planning.wait(count)) == ALL_SLICES
        running.wait_until_done()
        make_older(running.spool / "done", 0.1)


def test_a_router_that_renews_uids_does_not_send_a_set_round_for_ever(running, planning, patient):
    images, latest = patient
    for count, label in enumerate(["FILLED plan", "NO GAPS plan"], 1):
        running.send(*images, changed(latest, SOPInstanceUID=generate_uid()))
        latest = planning.wait(count)
        assert latest.StructureSetLabel == label
    running.send(*images, changed(latest, SOPInstanceUID=generate_uid()))
    assert running.page("UNCHANGED")
    running.wait_until_done()
    assert len(planning.received) == 2


def test_a_segmentation_gets_a_page_that_says_it_is_not_filled(running, patient, tmp_path):
    succeed("convert", tmp_path / "Jane/set", tmp_path / "a.seg.dcm", "--image", tmp_path / "Jane")
    segmentation = pydicom.dcmread(tmp_path / "a.seg.dcm")
    running.send(segmentation, classes=[segmentation.SOPClassUID])
    assert "only RT Structure Sets" in running.page("NOT FILLED")
    assert not running.stored(".")


def test_images_with_no_numbers_are_known_to_be_whole_by_their_places(running, planning, patient):
    images, drawn = patient
    step = np.subtract(images[1].ImagePositionPatient, images[0].ImagePositionPatient)
    unnumbered = {"InstanceNumber": None, "SliceThickness": f"{np.linalg.norm(step):.3f}"}
    link = running.call()
    for dataset in (drawn, *(changed(image, **unnumbered) for image in images)):
        link.send_c_store(dataset)
    assert slices_of(planning.wait()) == ALL_SLICES
    assert link.send_c_echo().Status == 0  # it did not wait for the sender to finish
    link.release()


def test_only_listed_callers_are_answered(node, planning):
    elsewhere = "[caller REMOTE]\naddress = 127.0.0.2\n"
    node.configure(planning.port, limits="associations = 1", more=elsewhere).start()
    assert f"listens on {LOOPBACK} " in node.log
    sockets = Path("/proc/net/tcp").read_text()
    assert f"0100007F:{node.port:04X} 00000000:0000 0A" in sockets
    assert node.call("STRANGER").is_rejected
    assert node.call(called="ANOTHER").is_rejected
    assert node.call("REMOTE").is_rejected
    assert not node.call(bind_address=("127.0.0.3", 0)).is_established
    node.wait_to_log("127.0.0.3: refused")
    link = node.call("REMOTE", bind_address=("127.0.0.2", 0))
    assert link.send_c_echo().Status == 0
    one_too_many = node.call()
    assert one_too_many.is_rejected and one_too_many.acceptor.primitive.result == 2  # transient
    link.release()


def make_certificate(folder: Path, name: str, address: str = LOOPBACK) -> None:
    tool(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
        *("-nodes", "-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{address}"),
        *("-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"),
    )


def tls_context(folder: Path, name: str | None, side) -> ssl.SSLContext:
    context = ssl.SSLContext(side)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(folder / "node.crt")
    if name:
        context.load_cert_chain(folder / f"{name}.crt", folder / f"{name}.key")
    return context


def test_tls_needs_trust_on_both_sides(node, planning, patient, tmp_path):
    for name in ("node", "planning", "stranger"):
        make_certificate(tmp_path, name)
    make_certificate(tmp_path, "elsewhere", "127.0.0.9")
    trusted = [(tmp_path / f"{name}.crt").read_text() for name in ("elsewhere", "planning")]
    (tmp_path / "trusted.crt").write_text("".join(trusted))
    files = "[tls]\ncertificate = node.crt\nkey = node.key\ntrusted = trusted.crt"
    node.configure(planning.port, node="tls = yes", destination="tls = yes", more=files).start()

    def calling_as(name):
        return {"tls_args": (tls_context(tmp_path, name, ssl.PROTOCOL_TLS_CLIENT), LOOPBACK)}

    for options in ({}, calling_as(None), calling_as("stranger")):
        assert not node.call(**options).is_established
    planning.start(tls_context(tmp_path, "elsewhere", ssl.PROTOCOL_TLS_SERVER))
    node.send(*patient[0], patient[1], **calling_as("planning"))
    node.wait_to_log("[destination PLANNING]: no association")
    assert not planning.received
    planning.server.ssl_context = tls_context(tmp_path, "planning", ssl.PROTOCOL_TLS_SERVER)
    assert slices_of(planning.wait()) == ALL_SLICES


def test_what_was_acknowledged_outlasts_kill_9(running, planning, patient):
    images, drawn = patient
    for part in ([drawn, *images[:4]], images[4:]):
        link = running.call()
        assert {link.send_c_store(dataset).Status for dataset in part} == {0}
        running.kill()
        link.abort()
        running.start()
    running.wait_until_done()
    # Only a kill between a delivery and its record repeats it, and then as the same instance.
    assert len({own.SOPInstanceUID for own in planning.received}) == 1
    assert slices_of(planning.wait()) == ALL_SLICES


def test_a_result_waits_for_its_destination_through_a_restart(node, planning, patient, tmp_path):
    (tmp_path / "copies").mkdir()
    node.configure(
        planning.port, limits="wait-seconds = 1", more="[destination B]\nfolder = copies"
    )
    node.settings.write_text(node.settings.read_text().replace("to = PLANNING", "to = PLANNING, B"))
    node.start().send(*patient[0], patient[1])
    node.wait_to_log("[destination PLANNING]: no association")
    assert "PLANNING has not taken" in node.page("DELAYED")
    node.wait_to_log("result delivered to [destination B]")
    node.process.terminate()
    assert node.process.wait() == 0
    (copy,) = (tmp_path / "copies").iterdir()
    uid = pydicom.dcmread(copy).SOPInstanceUID
    copy.unlink()
    planning.refusals = 1
    planning.start()
    node.start().wait_until_done()
    assert [own.SOPInstanceUID for own in planning.received] == [uid]
    assert not any((tmp_path / "copies").iterdir())


def test_a_disk_that_is_full_refuses_files_and_loses_no_case(running, planning, patient):
    def allow(size: int):
        resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    images, drawn = patient
    running.send(drawn, *images[1:])
    allow(1000)
    assert running.statuses(images[0]) == [0xA700]
    allow(6000)  # an image, but not the result
    running.send(images[0])
    running.wait_to_log("will be tried again")
    assert not planning.received
    allow(resource.RLIM_INFINITY)
    running.wait_until_done()
    assert [slices_of(own) for own in planning.received] == [ALL_SLICES]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_fill_that_hangs_is_reported_and_one_that_dies_is_redone(
    node, planning, patient, tmp_path, is_killed
):
    node.configure(planning.start().port, limits="" if is_killed else "fill-seconds = 1")
    obstacle = tmp_path / "obstacle"
    node.start(LD_PRELOAD=str(obstacle))
    os.mkfifo(obstacle)  # each process that it starts from now on waits to load this
    node.send(*patient[0], patient[1])
    if not is_killed:
        assert "longer than" in planning.wait().StructureSetDescription
        return
    children = Path(f"/proc/{node.process.pid}/task/{node.process.pid}/children")
    child = int(wait_for(children.read_text))
    obstacle.unlink()
    os.kill(child, signal.SIGKILL)
    assert slices_of(planning.wait()) == ALL_SLICES


def test_files_beyond_the_limits_are_refused(node, planning, patient):
    image = patient[0][0]
    node.configure(planning.port, limits="instance-megabytes = 1\nspool-megabytes = 1").start()
    large = changed(image, PixelData=bytes(1_100_000))
    halves = [changed(image, PixelData=bytes(600_000), SOPInstanceUID=f"2.25.{n}") for n in (7, 8)]
    nameless = changed(image, SeriesInstanceUID="")
    assert node.statuses(large, *halves, nameless, image) == [0xA700, 0, 0xA700, 0xC000, 0]
    assert len(node.stored(".")) == 2


def test_patient_data_is_deleted_after_its_time(node, planning, patient, tmp_path):
    images, drawn = patient
    node.configure(planning.port, limits="wait-seconds = 1").start()
    node.send(drawn, *images[1:], *make_patient(tmp_path, "Unused")[0])
    assert node.page("NOT FILLED") and node.page("DELAYED")
    node.wait_to_log("delivered to review-folder", 2)  # or the restart would write a page anew
    node.kill()
    (node.review / "mine.html").touch()
    make_older(tmp_path, 73)
    node.start()
    wait_for(lambda: not node.stored("cases", "images") and not list(node.review.glob("*NOT F*")))
    assert node.stored("outbox") and (node.review / "mine.html").exists()
    node.kill()
    make_older(node.spool, 24 * 31)
    node.start()
    assert "given up" in node.page("NOT DELIVERED")
    wait_for(lambda: not node.stored("."))


@pytest.mark.parametrize("deletes", [False, True])
def test_a_watched_folder_is_filled_into_another(node, planning, patient, tmp_path, deletes):
    watched = tmp_path / "in"
    for folder in ("Jane/CT", "filled"):
        (watched / folder).mkdir(parents=True)
    (watched / "notes.txt").write_text("not DICOM")
    (watched / "link").symlink_to(tmp_path / "Jane")
    sections = f"[watch IN]\nfolder = in\nsend-to = OUT\ndelete = {deletes}\n"
    sections += "[destination OUT]\nfolder = in/filled"
    node.configure(planning.port, limits="wait-seconds = 3", more=sections).start()
    paths = [
        write(own, watched / f"Jane/CT/{n}") for n, own in enumerate([*patient[0], patient[1]])
    ]
    if deletes:
        (watched / "Jane/cut.dcm").write_bytes(paths[-1].read_bytes()[:-301])
        assert "cut.dcm" in node.page("NOT READ")
    result = wait_for(lambda: list(watched.glob("filled/2*ID-Jane plan FILLED *.dcm")))[0]
    assert slices_of(pydicom.dcmread(result)) == ALL_SLICES
    node.wait_until_done()
    assert {path.exists() for path in paths} == {not deletes}
    assert len(list((tmp_path / "Jane").iterdir())) == 12 and (watched / "notes.txt").exists()
    if not deletes:
        node.wait_to_log("files stored")
        node.kill()
        node.start()
        others, other_set = make_patient(tmp_path, "Other")
        for n, dataset in enumerate([*others, other_set]):
            write(dataset, watched / f"z{n}")
        node.page("ID-Other plan FILLED")
        assert node.log.count("came from") == 2 and "came again" not in node.log
    assert result.exists()


def test_the_spool_is_the_nodes_alone(running, tmp_path):
    assert running.spool.stat().st_mode & 0o077 == 0
    assert "another node" in fail("node", running.settings)
    (tmp_path / "mine/scratch").mkdir(parents=True)
    running.settings.write_text(running.settings.read_text().replace("= spool", "= mine"))
    assert "folder of its own" in fail("node", running.settings)


def test_deleted_files_are_taken_again_with_their_old_times(node, planning, patient, tmp_path):
    watched = tmp_path / "in"
    watched.mkdir()
    sections = "[watch IN]\nfolder = in\nsend-to = PLANNING\ndelete = yes"
    node.configure(planning.port, more=sections).start()
    image = write(patient[0][0], tmp_path / "image")
    for _ in range(2):
        os.link(image, watched / "image")
        wait_for(lambda: not any(watched.iterdir()))
