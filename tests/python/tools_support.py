"""Running other programs, as a user who has installed slicefill and has no checkout would."""

import os
import re
import subprocess
from pathlib import Path

# All that a package which carries its libraries may ask of the system.
SYSTEM_LIBRARY = re.compile(r"ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s)\.so")
NEWEST_GLIBC = 28


def call(*command, cwd=None, **variables) -> str:
    """Returns what a command prints, which must succeed with no way to the checkout."""
    ours = ("PYTHONPATH", "SLICEFILL_LIBRARY", "SLICEFILL_PROGRAM")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    environment |= {name: str(value) for name, value in variables.items()}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=1800
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def assert_self_contained(folder: Path) -> None:
    """But for the GPU library, which stands on NVIDIA's."""
    libraries = [path for path in folder.rglob("*.so*") if path.name != "libslicefill-cuda.so"]
    names = {library.name for library in libraries}
    assert "libslicefill.so" in names and all("slicefill" in name for name in names)
    for library in [*libraries, *filter(Path.is_file, [folder / "slicefill"])]:
        headers = call("objdump", "--private-headers", library)
        needed = set(re.findall(r"NEEDED +(\S+)", headers))
        assert all(map(SYSTEM_LIBRARY.match, needed - names)), library
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers)), default=0) <= NEWEST_GLIBC, (
            library
        )
        assert re.findall(r"R(?:UN)?PATH +(\S+)", headers) == ["$ORIGIN"]
