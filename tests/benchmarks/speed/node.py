"""Times the node from a patient's last file to its result: python tests/benchmarks/speed/node.py"""

import argparse
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pydicom
from phantoms import organs

sys.path.insert(0, str(Path(__file__).parents[2] / "python"))

from dicom_support import save_series
from node_support import Node, Planning, changed
from program_support import save, succeed

SHAPE, STRUCTURES, EVERY = (300, 512, 512), 30, 4


def make_patient(folder):
    """The images, and then the structure set."""
    phantom = organs(SHAPE, STRUCTURES).drawn(EVERY)
    series = save_series(folder / "ct", phantom.image, phantom.spacing)
    images = [pydicom.dcmread(series / f"{z}.dcm") for z in range(SHAPE[0])]
    for z, image in enumerate(images):
        image.InstanceNumber = z + 1
    height, row, column = phantom.spacing
    to_ras = [[-column, 0, 0, 0], [0, -row, 0, 0], [0, 0, height, 0], [0, 0, 0, 1]]
    labels = save(folder / "drawn.nii", phantom.labels.T, to_ras)
    succeed("convert", labels, folder / "drawn.dcm", "--image", series)
    return [*images, pydicom.dcmread(folder / "drawn.dcm")]


def send(node, files, patient):
    """Returns when the last file began to be sent."""
    link = node.call()
    for dataset in files:
        own = changed(dataset, PatientID=patient)
        started = time.monotonic()
        assert link.send_c_store(own).Status == 0
    link.release()
    return started


class TimedPlanning(Planning):
    def store(self, event):
        self.last_arrival = time.monotonic()
        return super().store(event)


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(folder, files, method, runs, at_once):
    """The median wait, and the mean CPU time of the node and its fill for one patient."""
    folder.mkdir()
    planning, waits, before = TimedPlanning().start(), [], children_seconds()
    node = Node(folder).configure(planning.port, node=f"method = {method}").start()
    try:
        for run in range(runs):
            with ThreadPoolExecutor(at_once) as pool:
                jobs = [pool.submit(send, node, files, f"{run}-{n}") for n in range(at_once)]
                last_sent = max(job.result() for job in jobs)
            for count in range(run * at_once, (run + 1) * at_once):
                assert planning.wait(count + 1).StructureSetLabel != "NOT FILLED"
            waits.append(planning.last_arrival - last_sent)
            node.wait_until_done()
    finally:
        node.kill()
        planning.close()
    assert len({own.PatientID for own in planning.received}) == runs * at_once
    return statistics.median(waits), (children_seconds() - before) / (runs * at_once)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", default="deep,smooth")
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--at-once", type=int, default=1, help="patients that are sent together")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(exist_ok=True)
        files = make_patient(folder)
        print("| Method | From the last file to the last result | CPU time for a patient |")
        print("|---|---|---|")
        for method in options.methods.split(","):
            wait, cpu = measure(folder / method, files, method, options.runs, options.at_once)
            print(f"| `{method}` | {wait:.1f} s | {cpu:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
