"""Has Orthanc send a folder's patient to a node, and saves the structure set that it gets back.

Orthanc listens on every address, so this is run in a network of its own, with only loopback:
unshare --map-root-user --net python orthanc_round_trip.py ORTHANC PATIENT WORK
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import requests
from node_support import LOOPBACK, Node, wait_for

DICOM_PORT, HTTP_PORT = 4242, 8042


def switch_on_loopback() -> None:
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "this network has routes"
    set_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


def ask(path: str, data=None) -> requests.Response:
    with requests.Session() as session:
        session.trust_env = False
        url = f"http://{LOOPBACK}:{HTTP_PORT}/{path}"
        answer = session.request("GET" if data is None else "POST", url, data=data, timeout=120)
    answer.raise_for_status()
    return answer


def is_up() -> bool:
    try:
        return ask("system").ok
    except requests.ConnectionError:
        return False


def main(orthanc: Path, patient: Path, work: Path) -> None:
    switch_on_loopback()
    with ExitStack() as running:
        node = Node(work).configure(DICOM_PORT, node="method = deep")
        running.callback(node.kill)
        node.start()
        settings = {
            "DicomAet": "PLANNING",
            "DicomPort": DICOM_PORT,
            "HttpPort": HTTP_PORT,
            "StorageDirectory": str(work / "orthanc"),
            "DicomCheckCalledAet": True,
            "DicomAlwaysAllowStore": False,
            "DicomAssociationCloseDelay": 0,
            "DicomModalities": {"slicefill": ["SLICEFILL", LOOPBACK, node.port]},
        }
        (work / "orthanc.json").write_text(json.dumps(settings))
        server = running.enter_context(subprocess.Popen([orthanc, work / "orthanc.json"]))
        running.callback(server.kill)
        wait_for(is_up)
        sent = [ask("instances", path.read_bytes()).json() for path in patient.iterdir()]
        ask("modalities/slicefill/echo", "{}")
        # The second time, the patient has the node's own result too.
        for times in (1, 2):
            ask("modalities/slicefill/store", sent[0]["ParentPatient"])
            node.wait_to_log("files stored", times)
            node.wait_until_done()
        (added,) = set(ask("instances").json()) - {instance["ID"] for instance in sent}
        (work / "result.dcm").write_bytes(ask(f"instances/{added}/file").content)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
