"""Running commands, and fetching from Debian, PyPI and conda-forge into a cache."""

import ast
import functools
import getpass
import hashlib
import inspect
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slicefill"


def run(*command: object, cwd: object = None, **variables: object) -> str:
    """Returns what the command prints. If it fails, shows that and ends the program."""
    done = subprocess.run(
        [str(word) for word in command],
        cwd=None if cwd is None else str(cwd),
        env=os.environ | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\nThis failed: {' '.join(map(str, command))}")
    return done.stdout


def digest_of(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def kept(make: Callable[..., None]) -> Callable[..., Path]:
    """Makes `make(folder, *arguments)` a function of the arguments that returns the folder.

    It runs again when its code changes, or an argument, or a file in a recipe that is one.
    """

    @functools.wraps(make)
    def folder_of(*arguments: object) -> Path:
        recipes = [path for path in arguments if isinstance(path, Path) and HERE in path.parents]
        key = [ast.dump(ast.parse(inspect.getsource(make)))]
        key += [str(word) for word in arguments if word not in recipes]
        key += [file.read_text() for recipe in recipes for file in sorted(recipe.iterdir())]
        folder = CACHE / f"{make.__name__}-{digest_of(key)}"
        if not (folder / ".whole").exists():
            print(f"Preparing {folder}", flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder, *arguments)
            (folder / ".whole").touch()
        return folder

    return folder_of


@kept
def conda(folder: Path, platform: str, *packages: str) -> None:
    """An environment, in `prefix`. Each package's licence goes into `licenses`."""
    if not shutil.which("micromamba"):
        sys.exit("This needs micromamba, to fetch compilers and libraries from conda-forge")
    options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
    run(
        "micromamba", "create", *options, "--platform", platform, "-p", folder / "prefix", *packages
    )
    for path in folder.glob("prefix/conda-meta/*.json"):
        package = json.loads(path.read_text())
        licences = Path(package["extracted_package_dir"], "info/licenses")
        if licences.is_dir():
            shutil.copytree(licences, folder / "licenses" / package["name"])


@kept
def pypi(folder: Path, platform: str | None, *packages: str) -> None:
    """Wheels for a platform, or for this machine, unpacked without what they depend on."""
    with tempfile.TemporaryDirectory() as environment:
        run(sys.executable, "-m", "venv", environment)
        options = ["--no-deps", "--no-compile", *(["--platform", platform] if platform else [])]
        run(f"{environment}/bin/pip", "install", "--target", folder, *options, *packages)


def apt(folder: Path, kind: str, *command: str) -> None:
    """Runs apt-get on package lists of our own, so that the system's stay as they are."""
    with tempfile.TemporaryDirectory() as lists:
        line = f"{kind} $(REPO_URI) $(RELEASE) $(COMPONENT)"
        wanted = ["Origin: Debian", "Identifier: Packages"]
        sources = set(run("apt-get", "indextargets", "--format", line, *wanted).splitlines())
        if not sources:
            sys.exit("This needs Debian's package lists: run apt-get update, on Debian 12")
        Path(lists, "sources.list").write_text("\n".join(sorted(sources)) + "\n")
        Path(lists, "lists/partial").mkdir(parents=True)
        settings = {
            "Dir::Etc::SourceList": f"{lists}/sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": f"{lists}/lists",
            "Dir::Cache": lists,
            "APT::Sandbox::User": getpass.getuser(),
            "APT::Architectures::": "arm64",
        }
        options = [f"-o{name}={value}" for name, value in settings.items()]
        run("apt-get", *options, "update")
        run("apt-get", *options, *command, cwd=folder)


@kept
def debian_sources(folder: Path, *packages: str) -> None:
    """Each source package, with Debian's patches, in a folder of its name."""
    apt(folder, "deb-src", "source", "--download-only", *packages)
    for package in packages:
        run("dpkg-source", "--no-copy", "-x", *folder.glob(f"{package}_*.dsc"), folder / package)
    for download in folder.glob("*_*"):
        download.unlink()


@kept
def debian_arm64(folder: Path, *packages: str) -> None:
    apt(folder, "deb [arch=arm64]", "download", *(f"{package}:arm64" for package in packages))
    for download in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", download, folder)
        download.unlink()


def build(source: Path, tree: Path, *options: object, **variables: object) -> None:
    generator = ["-GNinja", "-DCMAKE_BUILD_TYPE=Release"]
    run("cmake", "-S", source, "-B", tree, *generator, *options, **variables)
    run("cmake", "--build", tree, "--parallel", os.cpu_count())


@kept
def built(folder: Path, recipe: Path, *options: str) -> None:
    """What one of the CMake projects in this folder installs."""
    tree = CACHE / f"tree-{recipe.name}-{digest_of(options)}"  # a failed build goes on from here
    build(recipe, tree, f"-DCMAKE_INSTALL_PREFIX={folder}", "-DCMAKE_INSTALL_LIBDIR=lib", *options)
    run("cmake", "--install", tree)
    shutil.rmtree(tree)
