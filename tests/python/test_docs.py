"""The manual's examples run, against an installed slicefill, and its links lead somewhere."""

import json
import os
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from distributed import LocalCluster, default_client
from manual_support import CT, LIVER, PAGES, examples, write_files
from program_support import BUILD, ROOT, thinned
from tools_support import call

import slicefill

EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))

# Of these commands, it is only checked that what they name exists.
NOT_RUN = re.compile(
    r"""(make|pip|sudo|PYTHONPATH=|(python\ )?tests/)   # build, install or measure slicefill
    | cmake\ (-S\ \.\ -B|--build|--install)\ build\b
    | cmake\ (-S\ ~/slicefill|--build\ example)|example/  # run by test_itk_filter.py
    | slicefill\ node\ \S+$                              # run by test_program_node.py
    | slicefill\ serve                                   # run by test_program_serve.py
    | slicefill\ .*\ \[                                  # a synopsis
    """,
    re.VERBOSE,
)
# Added to commands that would take hours.
SHORTENED = {
    "python -m slicefill_train.planner": "--scenes 40 --steps 2",
    "python -m slicefill_train.deep": "--steps 1 --pixels 4096 --extra 1 --processes 1",
    "python -m slicefill_train.paper": "--epochs 1 --steps 1 --patches 2 --depth 1",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    write_files(folder)
    return folder


@pytest.fixture
def reader(files, prefix, tmp_path, monkeypatch):
    """Puts the test in a folder of its own, with the installed slicefill on every path."""
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    (tmp_path / "build").symlink_to(prefix)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{prefix}/bin:{Path(sys.executable).parent}", prepend=":")
    monkeypatch.setenv("PKG_CONFIG_PATH", f"{prefix}/lib/pkgconfig")
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(prefix))
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{prefix}/lib")


class SlurmStandIn(LocalCluster):
    """One worker on this machine, whatever is asked for."""

    def __init__(self, cores, memory):
        here = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        super().__init__(n_workers=1, threads_per_worker=1, **here)

    def scale(self, n=1, jobs=None):
        return super().scale(n)


@pytest.fixture
def python_names(monkeypatch):
    """What the Python examples take for granted."""
    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=SlurmStandIn))
    arrays = {"labels": thinned(LIVER), "image": CT, "scan": CT, "liver": LIVER}
    names = {name: array.T.copy() for name, array in arrays.items()}
    network = torch.nn.Sequential(torch.nn.Conv2d(16, 1, 3, padding=1))
    names |= {"np": np, "slicefill": slicefill, "Path": Path, "network": network}
    yield names
    for cluster in (value for value in names.values() if isinstance(value, SlurmStandIn)):
        default_client().close()
        cluster.close()


def check_names_in(command: str) -> None:
    for target in re.findall(r"^make +([a-z-]+)", command):
        assert re.search(
            rf"^([a-z]+ )*{target}( [a-z]+)*:", (ROOT / "Makefile").read_text(), re.MULTILINE
        ), command
    for extra in re.findall(r"\.\[(\w+)\]", command):
        assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text(), command
    if command.startswith("slicefill "):
        usage = call(*command.split()[:2], "--usage")
        assert set(re.findall("--[a-z-]+", command)) <= set(re.findall("--[a-z-]+", usage)), command
    for script in re.findall(r"\b(?:tests|tools)/\S+", command):
        assert (ROOT / script).exists(), command


def run_shell(text: str) -> None:
    for command in filter(None, text.replace("\\\n", " ").splitlines()):
        if NOT_RUN.match(command):
            check_names_in(command)
            continue
        more = "".join(more for start, more in SHORTENED.items() if command.startswith(start))
        # Python's examples may be using the checkout's package, and so do these.
        call("sh", "-ec", f"{command} {more}", **os.environ)


def run_c(text: str) -> None:
    Path("example.c").write_text(text)
    run_shell("cc -Wall -Werror example.c $(pkg-config --cflags --libs slicefill) -lm && ./a.out")


@EACH_PAGE
@pytest.mark.filterwarnings("error::slicefill.NothingFilledWarning")
def test_the_examples_run(page, reader, python_names):
    for language, text in examples(page):
        match language:
            case "sh":
                run_shell(text)
            case "python":
                exec(compile(text, page, "exec"), python_names)
            case "c":
                run_c(text)
            case "json":
                json.loads(text)
            case "" if text.startswith(("slicefill ", "python ")):
                run_shell(text)
            case "" | "text":
                run_shell("\n".join(re.findall(r"^\$ (.*)", text, re.MULTILINE)))


def test_the_library_exports_only_its_own_names():
    listing = call("nm", "-D", "--defined-only", BUILD / "lib/libslicefill.so")
    assert {line.split()[-1].split("_")[0] for line in listing.splitlines()} == {"slicefill"}


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@EACH_PAGE
def test_links_lead_to_files_and_headings(page):
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not heading or heading in anchors(target), f"{name}#{heading}"
