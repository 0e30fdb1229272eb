"""ITK-SNAP's workspaces, and a client that accepts no more of a service than ITK-SNAP does."""

import csv
import hashlib
import io
import re
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import requests
from program_support import columns, save, thinned

PROLOGUE = """<?xml version="1.0" encoding="UTF-8" ?>
<!--A comment, which must be kept.-->
<!DOCTYPE registry [
<!ELEMENT registry (entry*,folder*)>
<!ATTLIST entry key CDATA #REQUIRED>
]>
"""
NAMES = {1: 'liver <&> "é"', 7: "spleen"}


def write_registry(path: Path, registry: dict) -> Path:
    def add(parent: ET.Element, content: dict) -> ET.Element:
        for key, value in content.items():
            if isinstance(value, dict):
                add(ET.SubElement(parent, "folder", key=key), value)
            else:
                ET.SubElement(parent, "entry", key=key, value=str(value))
        return parent

    text = ET.tostring(add(ET.Element("registry"), registry), "unicode")
    path.write_text(PROLOGUE + text, "utf-8")
    return path


def read_registry(path: Path) -> dict:
    def content(parent: ET.Element) -> dict:
        return {
            child.get("key"): child.get("value") if child.tag == "entry" else content(child)
            for child in parent
        }

    return content(ET.parse(path).getroot())


def layer(registry: dict, index: int) -> dict:
    return registry["Layers"][f"Layer[{index:03}]"]


def layer_path(workspace: Path, index: int) -> Path:
    """Where ITK-SNAP finds a layer: as it lay to the saved folder, or else where it was."""
    registry = read_registry(workspace)
    stated = Path(layer(registry, index)["AbsolutePath"])
    if stated.is_relative_to(registry["SaveLocation"]):
        moved = workspace.parent / stated.relative_to(registry["SaveLocation"])
        return moved if moved.exists() else stated
    return stated


def without_paths(registry: dict) -> dict:
    return {
        key: without_paths(value) if isinstance(value, dict) else value
        for key, value in registry.items()
        if key not in ("AbsolutePath", "SaveLocation")
    }


def make_study(folder: Path, drawn: np.ndarray | None = None) -> Path:
    """A workspace of a scan, an overlay, the drawn labels, and a second layer with label 7 only."""
    folder.mkdir(exist_ok=True)
    drawn = thinned(columns(np.uint16)) if drawn is None else drawn
    scan = np.random.default_rng(0).integers(0, 100, drawn.shape, np.int16)
    contents = [
        ("scan", "MainRole", scan),
        ("overlay", "OverlayRole", scan + 1),
        ("drawn", "SegmentationRole", drawn),
        ("second", "SegmentationRole", drawn * (drawn == 7)),
    ]
    layers = {
        f"Layer[{n:03}]": {
            "AbsolutePath": save(folder / f"{name}.nii.gz", voxels),
            "Role": role,
            "Tags": "",
            "LayerMetaData": {"CustomNickName": name},
        }
        for n, (name, role, voxels) in enumerate(contents)
    }
    table = {
        f"Element[{n}]": {"Index": index, "Label": name, "Color": f"{index} 128 255", "Alpha": 255}
        for n, (index, name) in enumerate(NAMES.items())
    }
    table["NumberOfElements"] = len(NAMES)
    layers["Layer[000]"]["ProjectMetaData"] = {"IRIS": {"LabelTable": table}}
    registry = {"SaveLocation": folder, "Version": 20250815, "Layers": layers}
    return write_registry(folder / "study.itksnap", registry)


def edit_layer(workspace: Path, index: int, **entries) -> None:
    registry = read_registry(workspace)
    layer(registry, index).update(entries)
    write_registry(workspace, registry)


def open_and_save(workspace: Path) -> dict:
    """The workspace as ITK-SNAP's window writes it back: each tag is cut at its first space."""
    registry = read_registry(workspace)
    for entries in registry["Layers"].values():
        tags = entries.get("Tags", "").split(",")
        entries["Tags"] = ",".join(tag.split()[0] for tag in tags if tag.strip())
    return registry


def opened_layer(workspace: Path) -> int:
    """The layer that the window selects for drawing."""
    registry = read_registry(workspace)
    roles = [layer(registry, n)["Role"] for n in range(len(registry["Layers"]))]
    return roles.index("SegmentationRole")


def text_of(log: list[dict]) -> str:
    """With the lines that were broken for the dialog joined again."""
    return "\n".join(entry["message"] for entry in log).replace("\n  ", " ")


class Client:
    """Keeps only the cookies of the login, and takes only status 200 for success."""

    def __init__(self, url: str):
        self.url = url
        self.cookies = requests.cookies.RequestsCookieJar()

    def send(self, path: str, form: dict | None = None, **options) -> requests.Response:
        method = "GET" if form is None else "POST"
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            options |= {"data": form, "cookies": self.cookies, "allow_redirects": False}
            reply = session.request(method, f"{self.url}/{path}", timeout=30, **options)
        assert reply.status_code == 200 or len(reply.content) < 900, "ITK-SNAP's buffer overflows"
        return reply

    def call(self, path: str, form: dict | None = None, **options) -> requests.Response:
        reply = self.send(f"api/{path}", form, **options)
        assert reply.status_code == 200, reply.text
        return reply

    def result(self, path: str):
        return self.call(path).json()["result"]

    def table(self, path: str) -> list[list[str]]:
        text = self.call(path).text
        assert re.fullmatch(r"([^\r\n]+\r\n)*", text), "each row must end in CRLF"
        assert not re.search(r'(^|,)""[,\r]', text, re.M), "ITK-SNAP reads that cell as a quote"
        return list(csv.reader(io.StringIO(text)))

    def log_in(self, token: str) -> None:
        reply = self.call("login?format=json", {"token": token})
        assert reply.json()["result"]["email"]
        assert all(cookie.expires and not cookie.domain_specified for cookie in reply.cookies)
        self.cookies = reply.cookies

    def create(self, service: str = "slicefill-smooth") -> int:
        key = "githash" if re.fullmatch("[0-9a-f]{40}", service) else "name"
        text = self.call("tickets", {key: service}).text
        assert re.fullmatch("[1-9][0-9]*", text)
        assert int(text) < 2**31
        return int(text)

    def upload(self, ticket: int, name: str, content: bytes) -> requests.Response:
        form = {"filename": name, "submit": "send"}
        return self.send(
            f"api/tickets/{ticket}/files/input", form, files={"myfile": (name, content)}
        )

    def submit_files(self, ticket: int, files: dict[str, bytes]) -> int:
        for name, content in files.items():
            assert self.upload(ticket, name, content).status_code == 200
        assert self.call(f"tickets/{ticket}/status", {"status": "ready"}).text == "ready"
        return ticket

    def submit(self, workspace: Path, service: str = "slicefill-smooth") -> int:
        """Exports the workspace as ITK-SNAP does, from a folder that does not exist here."""
        ticket = self.create(service)
        registry = open_and_save(workspace) | {"SaveLocation": "/absent/alfabis_export"}
        files = {}
        for n in range(len(registry["Layers"])):
            content = layer_path(workspace, n).read_bytes()
            name = f"layer_{n:03}_{hashlib.md5(content).hexdigest()}.nii.gz"
            layer(registry, n)["AbsolutePath"] = f"{registry['SaveLocation']}/{name}"
            files[name] = content
        exported = write_registry(workspace.with_suffix(".exported"), registry)
        files[f"ticket_{ticket:08}.itksnap"] = exported.read_bytes()
        return self.submit_files(ticket, files)

    def follow(self, ticket: int) -> tuple[str, list[dict]]:
        """The final status and the log, to which the dialog appends whatever it gets."""
        log = []
        for _ in range(3000):
            detail = self.result(f"tickets/{ticket}/detail?since={log[-1]['id'] if log else 0}")
            assert 0 <= detail["progress"] <= 1
            assert isinstance(detail["queue_position"], int)
            for entry in detail["log"]:
                assert entry["id"] > (log[-1]["id"] if log else 0)
                assert entry["category"] in ("info", "warning", "error")
                assert entry["atime"]
                assert len(entry["message"]) < 65, "the dialog cuts it off"
                assert entry["attachments"] == []
                log.append(entry)
            if detail["status"] in ("success", "failed", "timeout"):
                return detail["status"], log
            assert detail["status"] in ("ready", "claimed")
            time.sleep(0.02)
        raise TimeoutError

    def download(self, ticket: int, folder: Path) -> Path:
        """Writes over files of the same name, and names the workspace itself, which it returns."""
        paths = []
        for index, name in self.table(f"tickets/{ticket}/files/results"):
            is_workspace = name.endswith(".itksnap")
            paths.append(folder / (f"ticket_{ticket:08}_results.itksnap" if is_workspace else name))
            assert paths[-1].parent == folder
            assert int(index) < 2**31
            paths[-1].write_bytes(self.call(f"tickets/{ticket}/files/results/{index}").content)
        (workspace,) = (path for path in paths if path.suffix == ".itksnap")
        return workspace
