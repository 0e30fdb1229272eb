"""For each system: its compiler, and the libraries that slicefill is built on."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from workshop import HERE, apt, built, conda, debian_arm64, debian_sources, kept, pypi, run

SMALL = HERE / "small"
PROGRAM_SOURCES = ("dcmtk", "libcsv", "libmicrohttpd", "libxml2", "nifticlib")
LIBRARY_SOURCES = ("cmocka", "jansson")


@dataclass
class System:
    name: str  # in the names of archives
    wheel_tag: str
    options: list[str]  # for CMake
    licences: dict[str, Path]  # files or folders, for what is linked in
    has_slicer: bool = True
    libraries: list[Path] = field(default_factory=list)  # folders to carry shared libraries from
    environment: Path | None = None  # conda-forge's, which has their licences
    tools: str = ""  # how the paths of its objdump and strip start
    descriptions: Path | None = None  # for pkg-config, if the program is built
    data: list[Path] = field(default_factory=list)  # what its libraries read at run time


def cross(system: str, processor: str, compiler: object) -> list[str]:
    return [
        f"-DCMAKE_SYSTEM_NAME={system}",
        f"-DCMAKE_SYSTEM_PROCESSOR={processor}",
        f"-DCMAKE_C_COMPILER={compiler}",
        "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF",
    ]


def copyrights(sources: Path, *packages: str) -> dict[str, Path]:
    return {package: sources / package / "debian/copyright" for package in packages}


def define(**values: object) -> list[str]:
    return [f"-D{name}={value}" for name, value in values.items()]


@kept
def describe(folder: Path, libraries: dict[str, str]) -> None:
    """Files for pkg-config. conda-forge lacks some, and others need packages that we do not."""
    for name, flags in libraries.items():
        compiling = [flag for flag in flags.split() if flag.startswith(("-I", "-D"))]
        linking = sorted(set(flags.split()) - set(compiling))  # -L before -l, as CMake needs
        lines = [f"Name: {name}", "Description: -", "Version: 99"]
        lines += [f"Cflags: {' '.join(compiling)}", f"Libs: {' '.join(linking)}"]
        (folder / f"{name}.pc").write_text("\n".join(lines) + "\n")


def program_libraries(prebuilt: Path, small: Path, glib: str, http: str) -> Path:
    common = f"-I{prebuilt}/include -L{prebuilt}/lib"
    (openjpeg,) = prebuilt.glob("include/openjpeg-*")
    flags = {
        "glib-2.0": f"{glib} -lglib-2.0",
        "cairo": f"-I{prebuilt}/include/cairo -lcairo",
        "libpng": "-lpng16" if (prebuilt / "lib/libpng16.so").exists() else "-llibpng16",
        "libdeflate": "-ldeflate",
        "libturbojpeg": "-lturbojpeg",
        "libopenjp2": f"-I{openjpeg} -lopenjp2",
        "libmicrohttpd": http,
        "libxml-2.0": f"-I{small}/include/libxml2 -DLIBXML_STATIC -L{small}/lib -lxml2",
    }
    return describe({name: f"{own} {common}" for name, own in flags.items()})


@kept
def itk_parts(folder: Path) -> None:
    """The sources of NrrdIO and MetaIO, without the 500 MB around them."""
    apt(folder, "deb-src", "source", "--download-only", "insighttoolkit5")
    parts = ["*/Modules/ThirdParty/MetaIO", "*/Modules/ThirdParty/NrrdIO"]
    (archive,) = folder.glob("*.orig.tar.*z")
    run("tar", "-xf", archive, "--strip-components=3", "--wildcards", *parts, cwd=folder)
    for download in folder.glob("insighttoolkit5_*"):
        download.unlink()


def windows_compiler() -> tuple[list[str], Path]:
    """MinGW on the Universal C Runtime, which conda-forge's libraries use, and which has UTF-8."""
    tools = conda("linux-64", "gxx_impl_win-64=15")
    stem = tools / "prefix/bin/x86_64-w64-mingw32"
    more = [f"-DCMAKE_CXX_COMPILER={stem}-g++", f"-DCMAKE_RC_COMPILER={stem}-windres"]
    return [*cross("Windows", "AMD64", f"{stem}-gcc"), *more], tools


def windows_prebuilt() -> Path:
    names = [
        "libglib",
        "cairo",
        "libdeflate",
        "libjpeg-turbo",
        "openjpeg",
        "libpng",
        "bzip2",
        "zlib",
    ]
    return conda("win-64", *names)


def windows_dcmtk() -> Path:
    compiler, _ = windows_compiler()
    prefix = f"-DCMAKE_PREFIX_PATH={windows_prebuilt()}/prefix/Library"
    return built(HERE / "dcmtk", *compiler, prefix, f"-DSOURCES={debian_sources(*PROGRAM_SOURCES)}")


@kept
def windows_glib_headers(folder: Path) -> None:
    """conda-forge's libglib has no glibconfig.h. Debian's differs by its long, and as Unix."""
    shutil.copytree("/usr/include/glib-2.0", folder, dirs_exist_ok=True)
    text = Path("/usr/lib/x86_64-linux-gnu/glib-2.0/include/glibconfig.h").read_text()
    for pattern, replacement in {
        r"signed long ": "signed long long ",
        r"##(U?)L\)": r"##\1LL)",
        r'"l([iu]?)"': r'"ll\1"',
        r"SIZEOF_LONG +8": "SIZEOF_LONG 4",
        r"(SIZE\s+G_M(?:AX|IN)U?)LONG": r"\1INT64",
        r"(POINTER.*)\(g(u?)long\)": r"\1(g\2int64)",
        r"(LONG_TO.*INT)64": r"\g<1>32",
        r"#define G_OS_UNIX": "#define G_OS_WIN32\n#define G_PLATFORM_WIN32",
        r"IMPL_POSIX": "IMPL_WIN32",
        r"#define (GLIB_HAVE_ALLOCA_H|G_VA_COPY_AS_ARRAY|G_HAVE_GNUC_VISIBILITY).*": "",
        r"typedef int GPid": "typedef void *GPid",
        r"SEPARATOR(_S)? (.)/": r"SEPARATOR\1 \2\\\\",
        r"SEPARATOR(_S)? (.):": r"SEPARATOR\1 \2;",
    }.items():
        text, count = re.subn(pattern, replacement, text)
        assert count, f"glibconfig.h has changed: {pattern}"
    (folder / "glibconfig.h").write_text(text)


def windows_small() -> Path:
    compiler, _ = windows_compiler()
    sources, basics = debian_sources(*PROGRAM_SOURCES), debian_sources(*LIBRARY_SOURCES)
    folders = {
        "JANSSON": basics / "jansson",
        "CMOCKA": basics / "cmocka",
        "CSV": sources / "libcsv",
        "NIFTI": sources / "nifticlib",
        "MICROHTTPD": sources / "libmicrohttpd",
        "XML": sources / "libxml2",
        "ITK": itk_parts(),
        "CMAKE_PREFIX_PATH": windows_prebuilt() / "prefix/Library",
    }
    return built(SMALL, *compiler, *define(**folders))


def windows() -> System:
    compiler, tools = windows_compiler()
    environment, small, dcmtk = windows_prebuilt(), windows_small(), windows_dcmtk()
    prebuilt = environment / "prefix/Library"
    # With Intel's OpenMP, not Microsoft's, so that each thread has its own limit on oneDNN's team.
    wheels = ["onednn-cpu-iomp", "onednn-devel-cpu-iomp", "intel-openmp", "intel-cmplr-lib-rt"]
    onednn = pypi("win_amd64", *(f"{name}==2023.2.0" for name in wheels))
    static_needs = [
        dcmtk / f"lib/lib{name}.a" for name in ("ijg8", "ijg12", "ijg16", "dcmtkcharls")
    ]
    static_needs += [prebuilt / f"lib/{name}.lib" for name in ("zlib", "iconv", "charset")]
    options = define(
        CMAKE_PREFIX_PATH=f"{small};{dcmtk};{prebuilt};{onednn}/Library",
        CMAKE_CROSSCOMPILING_EMULATOR="wine",
        SLICEFILL_DICOM="ON",
        SLICEFILL_TESTS="ON",
        SLICEFILL_STATIC_NEEDS=";".join(
            [*map(str, static_needs), "ws2_32;pthread;iphlpapi;netapi32"]
        ),
        OpenMP_C_FLAGS="-fopenmp",
        OpenMP_C_LIB_NAMES="iomp",
        OpenMP_iomp_LIBRARY=onednn / "Library/bin/libiomp5md.dll",
    )
    licences = copyrights(debian_sources(*PROGRAM_SOURCES), *PROGRAM_SOURCES)
    licences |= copyrights(debian_sources(*LIBRARY_SOURCES), "jansson")
    licences |= {"itk": Path("/usr/share/doc/libinsighttoolkit5-dev/copyright")}
    licences |= {path.parent.name.partition("-")[0]: path for path in onednn.glob("*/LICENSE*")}
    licences |= {"winpthreads": tools / "licenses/mingw-w64-ucrt-x86_64-winpthreads-git"}
    http = f"-I{small}/include -L{small}/lib -lmicrohttpd"
    return System(
        "windows-x86_64",
        "win_amd64",
        compiler + options,
        licences,
        libraries=[prebuilt / "bin", onednn / "Library/bin"],
        environment=environment,
        tools=f"{tools}/prefix/bin/x86_64-w64-mingw32-",
        descriptions=program_libraries(prebuilt, small, f"-I{windows_glib_headers()}", http),
    )


def linux() -> System:
    """conda-forge's compiler targets glibc 2.28, as Slicer and manylinux_2_28 do."""
    names = ["gcc_linux-64=14", "gxx_linux-64=14", "sysroot_linux-64=2.28", "patchelf"]
    names += ["onednn=3=omp*", "jansson", "glib", "cairo", "dcmtk", "expat", "libdeflate"]
    names += ["libitk-devel", "libjpeg-turbo", "libmicrohttpd", "openjpeg", "zlib"]
    environment, sources = conda("linux-64", *names), debian_sources(*PROGRAM_SOURCES)
    prefix, nvcc = environment / "prefix", shutil.which("nvcc")
    tools = f"{prefix}/bin/x86_64-conda-linux-gnu-"
    compiler = define(CMAKE_C_COMPILER=f"{tools}gcc", CMAKE_FIND_USE_CMAKE_SYSTEM_PATH="OFF")
    folders = define(CSV=sources / "libcsv", NIFTI=sources / "nifticlib", XML=sources / "libxml2")
    small = built(SMALL, *compiler, *folders, f"-DCMAKE_PREFIX_PATH={prefix}")
    options = define(
        CMAKE_CXX_COMPILER=f"{tools}g++",
        CMAKE_CUDA_HOST_COMPILER=f"{tools}g++",
        CMAKE_PREFIX_PATH=f"{small};{prefix}",
        CMAKE_BUILD_RPATH=prefix / "lib",
        CMAKE_EXE_LINKER_FLAGS=f"-Wl,-rpath-link,{prefix}/lib",
        CMAKE_C_STANDARD_LIBRARIES=prefix / "lib/libz.so",  # for the static nifticlib
        CMAKE_CXX_STANDARD_LIBRARIES=prefix / "lib/libz.so",
        CMAKE_CUDA_COMPILER=nvcc or "",
        SLICEFILL_CUDA="ON" if nvcc else "OFF",
        SLICEFILL_NODE="OFF",
        SLICEFILL_SURFACES="OFF",
    )
    glib = f"-I{prefix}/include/glib-2.0 -I{prefix}/lib/glib-2.0/include"
    (dcmtk,) = prefix.glob("share/dcmtk-*")
    data = [dcmtk / name for name in ("dicom.dic", "csmapper", "esdb")]
    licences = copyrights(sources, "libcsv", "libxml2", "nifticlib")
    licences |= {"gcc": prefix / "share/licenses/gcc-libs"}
    licences |= {"dejavu": Path("/usr/share/doc/fonts-dejavu-core/copyright")}
    return System(
        "linux-x86_64",
        "manylinux_2_28_x86_64",
        compiler + options,
        licences,
        libraries=[prefix / "lib"],
        environment=environment,
        tools=tools,
        descriptions=program_libraries(prefix, small, glib, "-lmicrohttpd"),
        data=[*data, HERE / "fonts.conf", Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")],
    )


def arm_compiler() -> Path:
    return conda("linux-64", "gcc_impl_linux-aarch64=15", "sysroot_linux-aarch64=2.28") / "prefix"


def linux_arm() -> System:
    """The library alone, on a static OpenBLAS."""
    prefix = arm_compiler()
    tools = f"{prefix}/bin/aarch64-conda-linux-gnu-"
    compiler, sources = cross("Linux", "aarch64", f"{tools}gcc"), debian_sources(*LIBRARY_SOURCES)
    small = built(SMALL, *compiler, *define(JANSSON=sources / "jansson", CMOCKA=sources / "cmocka"))
    blas = debian_arm64("libopenblas-pthread-dev") / "usr"
    options = define(
        CMAKE_PREFIX_PATH=small,
        CMAKE_CROSSCOMPILING_EMULATOR=f"qemu-aarch64;-L;{prefix}/aarch64-conda-linux-gnu/sysroot",
        BLAS_LIBRARY=blas / "lib/aarch64-linux-gnu/openblas-pthread/libopenblas.a",
        SLICEFILL_CUDA="OFF",
        SLICEFILL_TESTS="ON",
    )
    licences = copyrights(sources, "jansson")
    licences |= {"openblas": blas / "share/doc/libopenblas-pthread-dev/copyright"}
    tag = "manylinux_2_28_aarch64"
    return System("linux-arm64", tag, compiler + options, licences, has_slicer=False, tools=tools)


@kept
def zig(folder: Path, target: str) -> None:
    """Zig's Clang brings Apple's C headers, and a stub of its C library to link against."""
    program = pypi(None, "ziglang==0.15.2") / "ziglang/zig"
    commands = {"cc": f"cc -target {target} -O2 -g0", "ar": "ar", "ranlib": "ranlib"}
    for name, command in commands.items():
        (folder / name).write_text(f'#!/bin/sh\nexec "{program}" {command} "$@"\n')
        (folder / name).chmod(0o755)


def macos(processor: str) -> System:
    """The library alone, on the system's Accelerate."""
    tools = zig(f"{processor.replace('arm64', 'aarch64')}-macos.11.0")
    sources = debian_sources(*LIBRARY_SOURCES)
    compiler = cross("Darwin", processor, tools / "cc")
    compiler += define(CMAKE_AR=tools / "ar", CMAKE_RANLIB=tools / "ranlib")
    compiler += define(CMAKE_INSTALL_NAME_TOOL="true")  # no name changes on installing
    small = built(SMALL, *compiler, *define(JANSSON=sources / "jansson"))
    options = define(CMAKE_PREFIX_PATH=small, SLICEFILL_BLAS="ON")
    options += define(BLAS_LIBRARY=HERE / "Accelerate.tbd")
    tag, licences = f"macosx_11_0_{processor}", copyrights(sources, "jansson")
    return System(f"macos-{processor}", tag, compiler + options, licences)


SYSTEMS: dict[str, Callable[[], System]] = {
    "linux": linux,
    "linux-arm": linux_arm,
    "windows": windows,
    "macos": lambda: macos("arm64"),
    "macos-intel": lambda: macos("x86_64"),  # also for Slicer under Rosetta
}
