"""`slicefill serve`, on a free port of 127.0.0.1, with its tickets under the test's own folder."""

import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import requests
from itk_snap_support import (
    NAMES,
    Client,
    edit_layer,
    layer,
    layer_path,
    make_study,
    opened_layer,
    read_registry,
    text_of,
    without_paths,
    write_registry,
)
from numpy.testing import assert_array_equal
from program_support import PROGRAM, columns, fail, load, run, save, thinned


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return value


class Server:
    def __init__(self, folder: Path, *options):
        self.folder = folder
        self.process = subprocess.Popen(
            [PROGRAM, "serve", "--port", "0", "--threads", "1", *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"TMPDIR": str(folder)},
        )
        greeting = "".join(self.process.stdout.readline() for _ in range(4))
        url, port, self.token = re.search(r"(http://\S+:(\d+))\s+Token: +(\w+)", greeting).groups()
        self.port = int(port)
        self.client = Client(url)
        self.client.log_in(self.token)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> tuple[int, str]:
        self.process.send_signal(how)
        errors = self.process.communicate(timeout=30)[1]
        return self.process.returncode, errors

    def ticket_files(self) -> list[Path]:
        return list(self.folder.glob("*/*/*"))

    def freeze_a_fill(self, folder: Path) -> tuple[int, Path]:
        """Submits a slow ticket and halts its fill. Returns the ticket and its folder in /proc."""
        slow = np.tile(thinned(columns()), (4, 4, 1))
        ticket = self.client.submit(make_study(folder, slow), "slicefill-deep-paper")
        pid = self.process.pid
        child = Path("/proc", wait_for(Path(f"/proc/{pid}/task/{pid}/children").read_text).strip())
        wait_for(lambda: b"--method" in (child / "cmdline").read_bytes())
        os.kill(int(child.name), signal.SIGSTOP)
        return ticket, child


@pytest.fixture
def start(tmp_path):
    folder, servers = tmp_path / "temporary", []
    folder.mkdir()

    def start_server(*options) -> Server:
        servers.append(Server(folder, *options))
        return servers[-1]

    yield start_server
    endings = [server.stop() for server in servers if server.process.returncode is None]
    assert set(endings) <= {(0, "")}
    assert not list(folder.iterdir())


@pytest.fixture
def server(start):
    return start()


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture
def study(tmp_path):
    return make_study(tmp_path / "study")


def files_of(study: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in study.parent.iterdir()}


def nicknames(workspace: Path) -> list[str]:
    registry = read_registry(workspace)
    return [layer(registry, n)["LayerMetaData"]["CustomNickName"] for n in range(4)]


def failure_of(client: Client, ticket: int) -> str:
    status, log = client.follow(ticket)
    assert (status, log[-1]["category"]) == ("failed", "error")
    assert client.table(f"tickets/{ticket}/files/results") == []
    return text_of(log)


def test_the_exchange_of_the_dialog(server, client, study):
    assert client.result("login?format=json")["email"]
    services = {row["name"]: row for row in client.result("services?format=json")}
    assert min(services) == "slicefill"
    assert services["slicefill"]["shortdesc"].endswith(" deep")
    githash = services["slicefill-smooth"]["githash"]
    detail = client.call(f"services/{githash}/detail").json()
    assert "smooth" in detail["longdesc"]
    scan, contours = detail["tags"]
    assert (scan["type"], contours["type"]) == ("MainImage", "SegmentationImage")
    assert contours["required"] is False

    ticket = client.submit(study, githash)
    status, log = client.follow(ticket)
    assert status == "success"
    assert f"label 1 ({NAMES[1]}): drawn on z 2,6,10" in text_of(log)  # from 1
    assert client.result(f"tickets/{ticket}/detail?since={log[-1]['id']}")["log"] == []
    listed = {"id": ticket, "service": "slicefill-smooth", "status": "success"}
    assert client.result("tickets?format=json") == [listed]
    result = client.download(ticket, study.parent)

    assert client.call(f"tickets/{ticket}/delete").text == "deleted"
    assert client.result("tickets?format=json") == []
    assert not server.ticket_files()
    assert_array_equal(load(layer_path(result, 2))[0], columns(np.uint16), strict=True)
    for n in (0, 1, 3):
        assert layer_path(result, n).read_bytes() == layer_path(study, n).read_bytes()
    edit_layer(study, 2, Tags=f"slicefill-ticket-{ticket}")
    assert without_paths(read_registry(result)) == without_paths(read_registry(study))


def test_the_tagged_layer_is_filled_and_the_result_opens_on_it(client, study):
    githash = client.result("services?format=json")[0]["githash"]
    edit_layer(study, 3, Tags=client.call(f"services/{githash}/detail").json()["tags"][1]["name"])
    edit_layer(study, 2, Tags="Contours")  # left over from the tag with spaces
    ticket = client.submit(study)
    assert client.follow(ticket)[0] == "success"
    result = client.download(ticket, study.parent)
    assert_array_equal(load(layer_path(result, opened_layer(result)))[0], 7 * (columns() == 7))
    assert layer_path(result, 3).read_bytes() == layer_path(study, 2).read_bytes()
    assert nicknames(result) == ["scan", "overlay", "second", "drawn"]


def test_a_layer_without_a_nickname_is_named_after_its_role(client, study):
    for index in (0, 2, 3):
        edit_layer(study, index, LayerMetaData={"CustomNickName": ""} if index else {})
    ticket = client.submit(study)
    client.follow(ticket)
    names = nicknames(client.download(ticket, study.parent))
    assert names == ["Scan", "overlay", "Segmentation", "Segmentation 2"]


def test_a_second_download_replaces_no_correction(client, study):
    ticket = client.submit(study)
    client.follow(ticket)
    first = layer_path(client.download(ticket, study.parent), 2)
    save(first, 2 * columns())
    again = client.download(ticket, study.parent)
    assert_array_equal(load(first)[0], 2 * columns())
    assert_array_equal(load(layer_path(again, 2))[0], columns())
    assert all(layer_path(again, n).parent == study.parent for n in range(4))


def test_a_ticket_with_nothing_drawn_fails(client, tmp_path):
    study = make_study(tmp_path / "empty", 0 * columns(np.uint16))
    assert "Nothing is drawn" in failure_of(client, client.submit(study))


def test_a_long_name_is_logged_whole(client, study):
    registry, name = read_registry(study), "é" * 150
    table = layer(registry, 0)["ProjectMetaData"]["IRIS"]["LabelTable"]
    table["Element[0]"]["Label"] = name
    log = client.follow(client.submit(write_registry(study, registry)))[1]
    assert name in text_of(log).replace(" ", "")


def test_the_exchange_of_itksnap_wt(server, client, study):
    assert client.call("login", {"token": server.token}).text.startswith("logged in as ")
    services = client.result("services?format=json")
    columns = ("name", "githash", "version", "shortdesc")
    assert client.table("services") == [[row[key] for key in columns] for row in services]
    ticket = client.submit(study)
    log = client.follow(ticket)[1]
    assert client.table("tickets") == [[str(ticket), "slicefill-smooth", "success"]]
    assert float(client.call(f"tickets/{ticket}/progress").text) == 1
    rows = [[str(row["id"]), row["atime"], "info", "0", row["message"]] for row in log]
    assert client.table(f"tickets/{ticket}/log?since=1") == rows[1:]
    assert client.table("tickets/logs/1/attachments") == []


def test_it_listens_on_loopback_alone(server):
    sockets = {path.readlink().name for path in Path(f"/proc/{server.process.pid}/fd").iterdir()}
    tables = [path.read_text() for path in Path("/proc/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table.splitlines()[1:]]
    listening = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_nothing_is_served_without_the_token(server, client, study):
    ticket = client.submit(study)
    client.follow(ticket)
    stranger = Client(client.url)
    for token in ("", server.token[:-1], server.token + "0"):
        reply = stranger.send("api/login?format=json", {"token": token})
        assert (reply.status_code, len(reply.cookies)) == (401, 0)
    paths = ["login", "services", "tickets", f"tickets/{ticket}/files/results/0"]
    for cookie in ({}, {"Cookie": "slicefill=0"}):
        for path in [*paths, f"tickets/{ticket}/delete", f"tickets/{ticket}/detail"]:
            assert stranger.send(f"api/{path}", headers=cookie).status_code == 401
    assert stranger.send("api/tickets", {"name": "slicefill"}).status_code == 401
    assert stranger.upload(client.create(), "a.nii", b"a").status_code == 401
    page = stranger.send("token").text
    assert "terminal" in page
    assert server.token not in page


def test_other_hosts_and_web_pages_are_refused(server, client):
    hosts = [f"site.example:{server.port}", f"localhost:{server.port}.example", "127.0.0.1:1"]
    origins = ["http://site.example", "null", client.url]
    for headers in [{"Host": host} for host in hosts] + [{"Origin": site} for site in origins]:
        assert client.send("api/tickets", headers=headers).status_code == 403
        assert client.send("api/login", {"token": server.token}, headers=headers).status_code == 403
    client.call("login", {"token": server.token}, headers={"Host": f"localhost:{server.port}"})


def test_a_token_is_new_each_time_unless_a_file_keeps_it(start, tmp_path):
    path = tmp_path / "token"
    first = start("--token-file", path)
    assert start().token != first.token == start("--token-file", path).token
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text("short\n")
    assert "20 to 64" in fail("serve", "--port", "0", "--token-file", path)
    path.chmod(0o644)
    assert "chmod" in fail("serve", "--port", "0", "--token-file", path)


def test_a_port_in_use_and_wrong_options_are_named(server):
    environment = os.environ | {"TMPDIR": str(server.folder)}
    assert "already in use" in fail("serve", "--port", server.port, env=environment)
    assert len(list(server.folder.iterdir())) == 1
    assert run("serve", "--port", "65536").returncode == 2


def test_uploads_must_have_plain_names(server, client):
    ticket = client.create()
    for name in ("../a.nii", f"{server.folder}/a.nii", "..", "a\\b.nii", "é.nii", "a" * 300, ""):
        assert client.upload(ticket, name, b"a").status_code == 400
    assert [path.name for path in server.folder.rglob("*") if path.is_file()] == [
        "slicefill-tickets"
    ]
    assert client.upload(ticket, "a.nii", b"first").status_code == 200
    assert client.upload(ticket, "a.nii", b"second").status_code == 409
    (path,) = server.ticket_files()
    assert path.read_bytes() == b"first"
    assert not any(each.stat().st_mode & 0o077 for each in (path, *path.parents[:2]))


def test_sizes_are_limited(start):
    server = start("--max-upload", "1")
    client = server.client
    ticket, noise = client.create(), np.random.default_rng(0).bytes(600_000)
    assert client.upload(ticket, "a.nii", noise).status_code == 200
    refusal = client.upload(ticket, "b.nii", noise * 10)
    assert (refusal.status_code, "--max-upload" in refusal.text) == (413, True)
    assert [path.read_bytes() for path in server.ticket_files()] == [noise]
    assert client.upload(ticket, "b.nii", noise[:400_000]).status_code == 200
    assert client.send("api/login", {"token": "a" * 100_000}).status_code == 413
    ticket = client.create()
    assert [client.upload(ticket, f"{n}", b"a").status_code for n in range(257)][-2:] == [200, 413]
    made = [client.send("api/tickets", {"name": "slicefill"}).status_code for _ in range(63)]
    assert made[-2:] == [200, 429]


def test_requests_out_of_order_are_refused(client, study):
    ticket = client.submit(study)
    client.follow(ticket)
    assert client.upload(ticket, "late.nii", b"a").status_code == 409
    assert client.send(f"api/tickets/{ticket}/status", {"status": "ready"}).status_code == 409
    for path in (f"tickets/{ticket}/files/results/5", "tickets/9999999999/delete", "pro/services"):
        assert client.send(f"api/{path}").status_code == 404
    assert client.send("api/tickets", {"name": "magic"}).status_code == 404
    path = f"api/tickets/{client.create()}"
    assert client.send(f"{path}/status", {"status": "success"}).status_code == 400
    assert client.send(f"{path}/status", {}).status_code == 400
    assert client.send(f"{path}/files/input", {"filename": "a.nii"}).status_code == 400
    two = [("myfile", ("a.nii", b"a")), ("myfile", ("b.nii", b"b"))]
    assert client.send(f"{path}/files/input", {"submit": "send"}, files=two).status_code == 400


@pytest.mark.parametrize("is_deleted", [False, True])
def test_an_interrupted_upload_leaves_nothing(server, client, is_deleted):
    ticket = client.create()
    path = f"/api/tickets/{ticket}/files/input"
    files = {"myfile": ("a.nii", bytes(500_000))}
    form = requests.Request(
        "POST", client.url + path, files=files, cookies=client.cookies
    ).prepare()
    lines = [f"POST {path} HTTP/1.1", f"Host: 127.0.0.1:{server.port}"]
    lines += [f"{name}: {value}" for name, value in form.headers.items()]
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + form.body[:200_000])
        wait_for(server.ticket_files)
        if is_deleted:
            client.call(f"tickets/{ticket}/delete")
            connection.sendall(form.body[200_000:])
            assert connection.recv(100).startswith(b"HTTP/1.1 404")
    wait_for(lambda: not server.ticket_files())


@pytest.mark.parametrize("index", [0, 1, 2])
@pytest.mark.parametrize("spelling", ["{folder}/private.nii", "{folder}/study/../private.nii"])
def test_a_workspace_cannot_name_a_file_outside_its_ticket(
    client, study, tmp_path, index, spelling
):
    save(tmp_path / "private.nii", thinned(columns()))
    edit_layer(study, index, AbsolutePath=spelling.format(folder=tmp_path))
    ticket = client.submit_files(client.create(), files_of(study))
    assert "private.nii, which was not uploaded" in failure_of(client, ticket)


@pytest.mark.parametrize("name", ["a.nhdr", "a.nrrd", "a.mhd", "a.mha", "a.hdr", "a.nii"])
def test_a_header_cannot_reach_voxels_outside_its_ticket(client, study, tmp_path, name):
    private = tmp_path / "private.raw"
    private.write_bytes(thinned(columns()).tobytes("F"))
    nrrd = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 24 20 11\nencoding: raw\ndata file: "
    meta = "NDims = 3\nDimSize = 24 20 11\nElementType = MET_UCHAR\nElementDataFile = "
    header = study.with_name(name)
    if name in ("a.hdr", "a.nii"):
        save(study.with_name("a.hdr"), thinned(columns())).rename(header)
    else:
        header.write_text(f"{nrrd if name.startswith('a.n') else meta}{private}\n")
        assert run("fill", header, "-o", tmp_path / "readable.nii", "-m", "sbi").returncode == 0
    edit_layer(study, 2, AbsolutePath=header)
    ticket = client.submit_files(client.create(), files_of(study))
    assert ("not a .nii file" if name == "a.nii" else "only as .nii") in failure_of(client, ticket)


def test_a_mesh_comes_back_only_if_it_was_uploaded(client, study, tmp_path):
    meshes = [study.with_name("sent.vtk"), tmp_path / "private.vtk"]
    for mesh in meshes:
        mesh.write_text("a mesh")
    entries = {f"Layer[{n:03}]": {"AbsolutePath": mesh} for n, mesh in enumerate(meshes)}
    write_registry(study, read_registry(study) | {"MeshLayers": entries})
    ticket = client.submit_files(client.create(), files_of(study))
    assert client.follow(ticket)[0] == "success"
    result = client.download(ticket, study.parent)
    assert [path.name for path in study.parent.glob("ticket*.vtk")] == [
        f"ticket_{ticket:08}_1_sent.vtk"
    ]
    assert read_registry(result)["MeshLayers"]["Layer[001]"]["AbsolutePath"] == str(meshes[1])


def test_bad_tickets_fail_with_their_cause_and_the_next_is_filled(client, study):
    files = files_of(study)
    cases = {
        "one .itksnap file, and has 0": {},
        "one .itksnap file, and has 2": files | {"other.itksnap": files["study.itksnap"]},
        "not XML": files | {"study.itksnap": b"<registry>"},
        "drawn.nii.gz: is truncated": files | {"drawn.nii.gz": files["drawn.nii.gz"][:-30]},
    }
    for complaint, uploads in cases.items():
        assert complaint in failure_of(client, client.submit_files(client.create(), uploads))
    status, log = client.follow(client.submit_files(client.create(), files | {"scan.nii.gz": b"?"}))
    assert (status, log[-1]["category"]) == ("success", "warning")


def test_deleting_a_ticket_ends_its_fill_and_the_queue_moves_on(server, client, study, tmp_path):
    running, child = server.freeze_a_fill(tmp_path / "slow")
    tickets = [running, client.submit(study), client.submit(study)]
    details = [client.result(f"tickets/{ticket}/detail?since=0") for ticket in tickets]
    places = [(detail["status"], detail["queue_position"]) for detail in details]
    assert places == [("claimed", 0), ("ready", 1), ("ready", 2)]
    client.call(f"tickets/{running}/delete")
    assert not child.exists()
    assert client.follow(tickets[2])[0] == "success"


def test_a_fill_that_is_killed_or_too_slow_is_reported(start, tmp_path):
    server = start("--time-limit", "1")
    ticket, child = server.freeze_a_fill(tmp_path / "slow")
    os.kill(int(child.name), signal.SIGKILL)
    assert "killed by signal 9" in failure_of(server.client, ticket)
    ticket, child = server.freeze_a_fill(tmp_path / "slow")
    assert server.client.follow(ticket)[0] == "timeout"
    assert not child.exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_ends_the_fill_and_deletes_everything(server, tmp_path, how):
    if signal.getsignal(how) is signal.SIG_IGN:
        pytest.skip("this signal is ignored, as under nohup")
    child = server.freeze_a_fill(tmp_path / "slow")[1]
    assert server.ticket_files()
    assert server.stop(how) == (0, "")
    assert not child.exists()
    assert not list(server.folder.iterdir())


def test_the_next_server_deletes_what_a_killed_one_left_and_no_more(start, study):
    living, killed = start(), start()
    living.client.upload(living.client.create(), "a.nii", b"living")
    earlier = killed.client.create()
    killed.client.upload(earlier, "a.nii", b"killed")
    killed.stop(signal.SIGKILL)
    time.sleep(1)  # ticket numbers follow the clock's seconds
    assert start().client.create() > earlier
    assert [path.read_bytes() for path in living.ticket_files()] == [b"living"]


def test_a_corrected_result_is_refilled_while_its_ticket_is_kept(client, study):
    first = client.submit(study)
    assert client.follow(first)[0] == "success"
    result = client.download(first, study.parent)
    corrected = columns(np.uint16)
    corrected[2:10, 14:19, 3] = 1
    save(layer_path(result, 2), corrected)
    second = client.submit(result)
    assert "Refilling" in client.follow(second)[1][0]["message"]
    again = load(layer_path(client.download(second, study.parent), 2))[0]
    assert_array_equal(again[:, :, 3], corrected[:, :, 3])
    assert (again[:, :, 2] == 1).sum() > (corrected[:, :, 2] == 1).sum()

    client.call(f"tickets/{first}/delete")
    status, log = client.follow(client.submit(result))
    assert (status, log[0]["category"]) == ("success", "warning")
    assert "every painted slice counts as drawn" in text_of(log)


def test_the_program_refills_a_download_without_the_service(client, study):
    ticket = client.submit(study)
    client.follow(ticket)
    result = client.download(ticket, study.parent)
    corrected = columns(np.uint16)
    corrected[2:10, 14:19, 3] = 1
    save(layer_path(result, 2), corrected)
    assert "taken as corrected: z 4" in run("fill", result, "-o", result, "--refill").stdout
    assert load(layer_path(result, 2))[0][:, :, 2].sum() > corrected[:, :, 2].sum()
