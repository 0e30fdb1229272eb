"""Builds, on Debian, the packages that carry their own libraries (docs/packaging.md)."""

import argparse
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

from systems import SYSTEMS, System, define
from workshop import ROOT, build, pypi, run

CUDA_LIBRARY = "libslicefill-cuda.so"
NVIDIA_WHEELS = "$ORIGIN/../nvidia/cudnn/lib:$ORIGIN/../nvidia/cu13/lib"
PART_OF_WINDOWS = re.compile(r"api-ms-|ucrtbase")
SPAWN_HELPERS = ("gspawn-win64-helper.exe", "gspawn-win64-helper-console.exe")  # GLib's


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target)
    else:
        shutil.copy(source, target)


def carry_dlls(system: System, folder: Path) -> None:
    offered = {path.name.lower(): path for place in system.libraries for path in place.iterdir()}
    if (folder / "slicefill.exe").exists():
        for name in SPAWN_HELPERS:
            copy(offered[name], folder / name)
    pending = [*folder.glob("*.exe"), *folder.glob("*.dll")]
    while pending:
        headers = run(f"{system.tools}objdump", "--private-headers", pending.pop())
        for name in map(str.lower, re.findall(r"DLL Name: (\S+)", headers)):
            if name in offered and not PART_OF_WINDOWS.match(name) and not (folder / name).exists():
                copy(offered[name], folder / name)
                pending.append(folder / name)


def carry_shared_objects(system: System, folder: Path) -> None:
    """Not `auditwheel repair`: it leaves out the C++ runtime, and oneDNN needs a recent one."""
    patchelf = system.libraries[0].parent / "bin/patchelf"
    own = [folder / "libslicefill.so", folder / "slicefill", *folder.glob("slicefill-*.so")]
    for path in own:
        run(patchelf, "--set-rpath", system.libraries[0], path)
    settings = define(patchelf=patchelf, library=";".join(map(str, own)))
    run("cmake", *settings, "-P", ROOT / "tools/bundle.cmake")
    if (folder / CUDA_LIBRARY).exists():
        run(patchelf, "--set-rpath", NVIDIA_WHEELS, folder / CUDA_LIBRARY)
    else:
        print("nvcc was not found, so these packages have no GPU library.", file=sys.stderr)
    for path in system.data:
        copy(path, folder / ("data/fonts" if path.suffix == ".ttf" else "data") / path.name)


def add_licences(system: System, carried: Path, target: Path) -> None:
    licences = dict(system.licences)
    names = {path.name.lower().replace("libslicefill-", "lib") for path in carried.iterdir()}
    for path in system.environment.glob("prefix/conda-meta/*.json") if system.environment else ():
        package = json.loads(path.read_text())
        own = path.parents[2] / "licenses" / package["name"]
        if own.exists() and any(Path(file).name.lower() in names for file in package["files"]):
            licences[package["name"]] = own
    for name, path in licences.items():
        copy(path, target / name)


def compile_for(system: System) -> Path:
    tree = ROOT / "build/packages" / system.name
    options = define(
        PKG_CONFIG_USE_CMAKE_PREFIX_PATH="OFF",
        SLICEFILL_FOR_PYTHON="ON",
        SLICEFILL_SLICER_EFFECT=system.has_slicer,
        SLICEFILL_PROGRAM=bool(system.descriptions),
    )
    build(ROOT, tree, *system.options, *options, PKG_CONFIG_LIBDIR=system.descriptions or "")
    return tree


def stage(system: System, tree: Path, scratch: Path) -> Path:
    """The library, the models and the program in one folder, with all that they need."""
    for component in ("Unspecified", "cuda"):
        run("cmake", "--install", tree, "--component", component, "--prefix", scratch / "stage")
    folder = scratch / "stage/slicefill"
    for path in folder.iterdir():
        if path.suffix == ".a":
            path.unlink()
        elif path.is_file() and system.tools:
            run(f"{system.tools}strip", "--strip-unneeded", path)
    if system.name.startswith("windows"):
        carry_dlls(system, folder)
    elif system.libraries:
        carry_shared_objects(system, folder)
    return folder


def archive(folder: Path, stem: Path) -> Path:
    kind = "zip" if "windows" in stem.name else "gztar"
    owner = {} if kind == "zip" else {"owner": "root", "group": "root"}
    return Path(shutil.make_archive(str(stem), kind, folder.parent, folder.name, **owner))


def make_wheel(system: System, staged: Path, scratch: Path, output: Path) -> Path:
    tools = {"PYTHONPATH": pypi(None, "pip", "wheel", "packaging")}
    pip, wheel = [sys.executable, "-m", "pip"], [sys.executable, "-m", "wheel"]
    only_python = ["-Cwheel.cmake=false", "-Cwheel.platlib=true"]
    run(*pip, "wheel", "--no-deps", "--wheel-dir", scratch, *only_python, ROOT, **tools)
    run(*wheel, "unpack", "--dest", scratch / "wheel", *scratch.glob("*.whl"), **tools)
    (information,) = scratch.glob("wheel/*/*.dist-info")
    shutil.copytree(staged, information.parent / "slicefill", dirs_exist_ok=True)
    add_licences(system, staged, information / "licenses/carried")
    tags, tag = information / "WHEEL", f"py3-none-{system.wheel_tag}"
    tags.write_text(re.sub(r"Tag: .*", f"Tag: {tag}", tags.read_text()))
    run(*wheel, "pack", "--dest-dir", output, information.parent, **tools)
    return output / f"{information.stem}-{tag}.whl"


def make_slicer_archive(system: System, tree: Path, staged: Path, scratch: Path) -> Path:
    folder = scratch / "SliceFill"
    run("cmake", "--install", tree, "--component", "RuntimeLibraries", "--prefix", folder)
    if system.name.startswith("windows"):
        carry_dlls(system, folder / "slicefill")
    if (staged / CUDA_LIBRARY).exists():
        copy(staged / CUDA_LIBRARY, folder / "slicefill" / CUDA_LIBRARY)
    add_licences(system, folder / "slicefill", folder / "licenses")
    return archive(folder, scratch / f"SliceFill-{system.name}")


def make_program_archive(system: System, staged: Path, scratch: Path) -> Path:
    folder = scratch / "program/slicefill"
    copy(staged, folder)
    copy(ROOT / "LICENSE", folder / "LICENSE")
    add_licences(system, staged, folder / "licenses")
    return archive(folder, scratch / f"slicefill-program-{system.name}")


def make_packages(system: System, kinds: list[str], output: Path) -> None:
    tree = compile_for(system)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        staged, made = stage(system, tree, scratch), []
        if "wheel" in kinds:
            made.append(make_wheel(system, staged, scratch, scratch / "stage"))
        if "slicer" in kinds and system.has_slicer:
            made.append(make_slicer_archive(system, tree, staged, scratch))
        if "program" in kinds and (staged / "slicefill.exe").exists():
            made.append(make_program_archive(system, staged, scratch))
        for path in made:
            print(f"Made {output / path.name} ({path.stat().st_size / 1e6:.0f} MB)", flush=True)
            shutil.move(path, output / path.name)


def main() -> None:
    kinds = ["wheel", "slicer", "program"]
    parser = argparse.ArgumentParser(prog="tools/packages", description=__doc__)
    parser.add_argument("systems", nargs="+", choices=SYSTEMS)
    parser.add_argument("--only", choices=kinds, help="make one kind of package")
    parser.add_argument("--output", type=Path, default=ROOT / "dist")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    for name in options.systems:
        make_packages(SYSTEMS[name](), [options.only] if options.only else kinds, options.output)


if __name__ == "__main__":
    main()
