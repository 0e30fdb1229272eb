"""The `slicefill` program, which reads and writes the files, and the command that starts it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Union

from ._calls import Cancelled, NoDeviceError

StrPath = Union[str, os.PathLike[str]]

_FOLDER = Path(__file__).parent
_NAME = "slicefill.exe" if sys.platform == "win32" else "slicefill"
_HEAVY_PLUGINS = {"surface": "slicefill-vtk.so", "node": "slicefill-node.so"}
# What the libraries in a wheel would look for where they were built.
_CARRIED_DATA = {
    "DCMDICTPATH": "data/dicom.dic",
    "DCMICONVPATH": "data",
    "FONTCONFIG_FILE": "data/fonts.conf",
}
_PROGRESS_TAG = "<filter-progress>"


def _on_path() -> Path | None:
    """A program, and not the script that pip makes of `main`."""
    for folder in os.get_exec_path():
        path = Path(folder, _NAME)
        if path.is_file() and os.access(path, os.X_OK):
            with path.open("rb") as file:
                is_script = file.read(2) == b"#!"
            if not is_script and (os.name != "nt" or path.with_name("libslicefill.dll").exists()):
                return path
    return None


def locate(command: str, named: StrPath | None = None) -> tuple[str, dict[str, str]]:
    """The program for a command, and its environment."""
    if named := named or os.environ.get("SLICEFILL_PROGRAM"):
        return os.fspath(named), dict(os.environ)
    own = _FOLDER / _NAME
    has_command = own.exists() and (_FOLDER / _HEAVY_PLUGINS.get(command, _NAME)).exists()
    if not has_command and (other := _on_path()):
        return str(other), dict(os.environ)
    if not own.exists():
        raise FileNotFoundError(
            "this installation lacks the slicefill program: install a wheel that has it, or put "
            "it on PATH, or name it in SLICEFILL_PROGRAM"
        )
    carried = {name: _FOLDER / path for name, path in _CARRIED_DATA.items()}
    return str(own), os.environ | {name: str(at) for name, at in carried.items() if at.exists()}


def run(
    command: str,
    options: Mapping[str, object],
    *operands: StrPath,
    folder: StrPath,
    progress: Callable[[float], object] | None = None,
) -> None:
    """An option's value may be True for a switch, a list to repeat it, or None or False for none.

    Messages leave out the temporary `folder`. Those of a run that succeeds become warnings.
    """
    program, environment = locate(command)
    words = [program, command, *(["--progress-tags"] if progress else [])]
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words.append(f"--{name}" if value is True else f"--{name}={value}")
    log = Path(folder, "messages")
    with log.open("wb") as messages:
        process = subprocess.Popen(
            [*words, "--", *operands],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=messages,
            text=True,
            errors="replace",
        )
    with process:
        try:
            for line in process.stdout or ():
                share = line.removeprefix(_PROGRESS_TAG).partition("<")[0]
                if progress and line.startswith(_PROGRESS_TAG) and progress(float(share)):
                    raise Cancelled("cancelled")
        except BaseException:
            process.terminate()
            raise
    text = log.read_text("utf-8", "replace").replace(os.fspath(folder) + os.sep, "")
    lines = text.replace("labels.nrrd:", "labels:").splitlines()
    if process.returncode:
        causes = [line for line in lines if line.startswith("slicefill")]
        cause = causes[-1] if causes else f"slicefill ended with status {process.returncode}"
        if "no usable GPU" in cause:
            raise NoDeviceError(cause)
        raise (ValueError if process.returncode in (1, 2) else RuntimeError)(cause)
    for line in lines:
        warnings.warn(line, stacklevel=3)


def main() -> None:
    try:
        program, environment = locate(sys.argv[1] if len(sys.argv) > 1 else "")
    except FileNotFoundError as error:
        sys.exit(f"slicefill: {error}")
    if sys.platform != "win32":
        os.execvpe(program, [program, *sys.argv[1:]], environment)
    signal.signal(signal.SIGINT, lambda *_: None)  # the program gets Ctrl-C too, and tidies up
    sys.exit(subprocess.call([program, *sys.argv[1:]], env=environment))
