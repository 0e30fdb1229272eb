"""A running node, and pynetdicom as the planning system on both sides of it. All on loopback."""

import copy
import os
import re
import socket
import subprocess
import time
from pathlib import Path

import pydicom
from dicom_support import circle, make_series, make_structure_set
from program_support import PROGRAM
from pydicom.dataset import Dataset
from pydicom.uid import CTImageStorage, RTPlanStorage, RTStructureSetStorage, generate_uid
from pynetdicom import AE, evt
from pynetdicom.sop_class import Verification

LOOPBACK = "127.0.0.1"
PATIENCE = 300  # seconds; it only ends a test that has failed
DRAWN = {"Secretoma": [circle(20, 19, 8, z) for z in (1, 5, 9)]}


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def reserve_port() -> socket.socket:
    """A port that refuses connections, and that only a server of the test's own can take."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((LOOPBACK, 0))
    return holder


def make_patient(folder: Path, name: str = "Jane", drawn: dict = DRAWN) -> tuple[list, Dataset]:
    """Its images from the first slice to the last, and its structure set."""
    folder.mkdir(parents=True, exist_ok=True)
    series = make_series(folder / name, name)
    structure_set = pydicom.dcmread(make_structure_set(folder / name / "set", series, drawn))
    structure_set.SOPInstanceUID = generate_uid(entropy_srcs=[name, "set"])
    for z, image in enumerate(series.images):
        image.InstanceNumber = z + 1
    for dataset in (*series.images, structure_set):
        dataset.PatientID = f"ID-{name}"
    return series.images, structure_set


def references_of(structure_set: Dataset) -> Dataset:
    study = structure_set.ReferencedFrameOfReferenceSequence[0].RTReferencedStudySequence[0]
    return study.RTReferencedSeriesSequence[0]


def changed(dataset: Dataset, **attributes) -> Dataset:
    other = copy.deepcopy(dataset)
    other.update(attributes)
    return other


def send_at_once(event) -> None:
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class Planning:
    """Takes structure sets, once it is started."""

    def __init__(self):
        self.holder = reserve_port()
        self.port = self.holder.getsockname()[1]
        self.received: list[Dataset] = []
        self.refusals = 0
        self.server = None

    def store(self, event) -> int:
        if self.refusals:
            self.refusals -= 1
            return 0xA700
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        self.received.append(dataset)
        return 0

    def start(self, tls=None):
        entity = AE("PLANNING")
        entity.require_called_aet = True
        entity.add_supported_context(RTStructureSetStorage)
        handlers = [(evt.EVT_C_STORE, self.store)]
        self.server = entity.start_server(
            (LOOPBACK, self.port), block=False, evt_handlers=handlers, ssl_context=tls
        )
        return self

    def wait(self, count: int = 1) -> Dataset:
        wait_for(lambda: len(self.received) >= count)
        return self.received[count - 1]

    def close(self):
        if self.server:
            self.server.shutdown()
        self.holder.close()


class Node:
    def __init__(self, folder: Path):
        self.spool, self.review = folder / "spool", folder / "review"
        self.settings, self.log_path = folder / "node.ini", folder / "node.log"
        self.review.mkdir()
        self.process = None

    def configure(self, port: int, node="", limits="", caller="", destination="", more=""):
        """Each argument is more lines for its section."""
        method = "" if "method" in node else "method = smooth"
        self.settings.write_text(
            f"[node]\nport = 0\nspool = spool\nreview-folder = review\n{method}\n{node}\n"
            f"[limits]\nkeep-images-minutes = 0\nfree-megabytes = 0\n{limits}\n"
            f"[caller PLANNING]\nsend-to = PLANNING\n{caller}\n"
            f"[destination PLANNING]\nhost = {LOOPBACK}\nport = {port}\n{destination}\n{more}\n"
        )
        return self

    def start(self, **variables):
        earlier = len(self.log) if self.process else 0
        # Through a pipe, so that a limit on the node's files does not cut its log.
        with self.log_path.open("a") as log:
            self.copier = subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=log)
        self.process = subprocess.Popen(
            [PROGRAM, "node", self.settings], stderr=self.copier.stdin, env=os.environ | variables
        )
        self.copier.stdin.close()
        pattern = re.compile(r"listens on \S+ port (\d+)")
        wait_for(lambda: pattern.search(self.log, earlier) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.port = int(pattern.search(self.log, earlier)[1])
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.copier.wait()

    @property
    def log(self) -> str:
        return self.log_path.read_text()

    def wait_to_log(self, text: str, count: int = 1):
        wait_for(lambda: self.log.count(text) >= count)

    def stored(self, *folders: str) -> list[Path]:
        try:
            return [path for name in folders for path in (self.spool / name).rglob("*.dcm")]
        except FileNotFoundError:  # it was deleted meanwhile
            return self.stored(*folders)

    def wait_until_done(self):
        """Whatever it was going to send has then been sent."""
        wait_for(lambda: not self.stored("cases") and not any((self.spool / "outbox").iterdir()))

    def page(self, verdict: str) -> str:
        return wait_for(lambda: list(self.review.glob(f"2*{verdict} *.html")))[0].read_text()

    def call(self, title="PLANNING", called="SLICEFILL", classes=(), syntax=None, **options):
        entity = AE(title)
        entity.acse_timeout = entity.dimse_timeout = entity.network_timeout = PATIENCE
        entity.add_requested_context(Verification)
        for sop_class in (CTImageStorage, RTStructureSetStorage, RTPlanStorage, *classes):
            entity.add_requested_context(sop_class)
        if syntax:
            entity.add_requested_context(CTImageStorage, syntax)
        handlers = [(evt.EVT_CONN_OPEN, send_at_once)]
        link = entity.associate(
            LOOPBACK, self.port, ae_title=called, max_pdu=0, evt_handlers=handlers, **options
        )
        # pynetdicom's idle thread can take a quick answer away from the call that waits for it.
        take = link.dimse.get_msg
        link.dimse.get_msg = lambda block=False: take(block) if block else (None, None)
        return link

    def statuses(self, *datasets, **options) -> list[int]:
        link = self.call(**options)
        assert link.is_established
        statuses = [link.send_c_store(dataset).Status for dataset in datasets]
        link.release()
        return statuses

    def send(self, *datasets, **options):
        assert set(self.statuses(*datasets, **options)) == {0}
