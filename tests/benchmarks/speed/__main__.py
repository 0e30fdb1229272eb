"""Times slicefill beside ITK's contour interpolation, and prints the tables of docs/speed.md."""

import argparse
import sys
import tempfile
from functools import cache
from pathlib import Path

import files
import phantoms
from timing import Cost, in_host, of_command, of_fill, of_itk_script, table, times

sys.path.append(str(Path(__file__).parents[2] / "python"))

from dicom_support import save_series

METHODS = ["deep", "smooth", "mbi", "mbilii", "sbi"]
HEADS = [f"`{method}`" for method in METHODS]
USUAL, EVERY, NOT_RUN = (150, 512, 512), 4, "\N{EN DASH}"


@cache
def finished():
    return phantoms.organs(USUAL, 20)


@cache
def usual():
    return finished().drawn(EVERY)


@cache
def tiny():
    return phantoms.organs((8, 64, 64), 1).drawn(EVERY)


@cache
def itk_on(phantom):
    return of_fill("itk", phantom)


@cache
def nifti(phantom, folder):
    """The labels' path and the scan's."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    arrays = {"labels": phantom.labels, "image": phantom.image}
    return [
        files.write_nifti(array, phantom.spacing, folder / f"{name}.nii.gz")
        for name, array in arrays.items()
    ]


def fill_command(phantom, folder, method):
    labels, image = nifti(phantom, folder)
    scan = ["--image", image] if method in ("deep", "deep-paper", "mbilii") else []
    options = ["--output", "filled.nii.gz", "--method", method, "--device", "cpu"]
    return of_command("fill", labels, *scan, *options)


def beside_itk(title, heading, named_phantoms):
    def row(name, phantom):
        peer = itk_on(phantom)
        return [name, *(of_fill(method, phantom).beside(peer) for method in METHODS), peer]

    table(title, [heading, *HEADS, "ITK"], (row(*pair) for pair in named_phantoms))


def cases(_folder):
    vessels = phantoms.vessels((60, 256, 256)).drawn(EVERY)
    beside_itk("Cases", "Case", [("Tiny", tiny()), ("Usual", usual()), ("Vessels", vessels)])


def gaps(_folder):
    whole = phantoms.organs((100, 256, 256), 6)
    beside_itk("Gaps", "Slices apart", ((n, whole.drawn(n)) for n in (2, 4, 8, 20)))


def axes(_folder):
    def rows():
        along_z = [of_fill(method, usual()) for method in METHODS]
        yield ["z", *along_z, itk_on(usual())]
        for name, axis in {"y": 1, "x": 2}.items():
            turned = usual().turned(axis)
            costs = [of_fill(method, turned) for method in METHODS]
            pairs = zip(costs, along_z, strict=True)
            cells = [f"{cost} ({cost.seconds / z.seconds:.1f} of z)" for cost, z in pairs]
            yield [name, *cells, of_fill("itk", turned, axis)]

    table("Axes", ["Axis", *HEADS, "ITK"], rows())


def hosts(folder):
    def rows():
        raw = files.write_raw(usual(), folder)
        python, slicer = (in_host(host, "itk", 1, raw) for host in ("python", "slicer"))
        script = of_itk_script(nifti(usual(), folder)[0], folder / "itk.nii.gz")
        for method in [*METHODS, "deep-paper"]:
            runs = 1 if method == "deep-paper" else 4
            yield [
                f"`{method}`",
                in_host("c", method, runs, raw).beside(python),
                in_host("python", method, runs, raw).beside(python),
                fill_command(usual(), folder, method).beside(script),
                in_host("slicer", method, 1, raw).beside(slicer),
            ]
        yield ["ITK", NOT_RUN, python, script, slicer]

    table("Hosts", ["Method", "C", "Python", "Command line", "Slicer"], rows())


def startup(folder):
    script = of_itk_script(nifti(tiny(), folder)[0], folder / "itk.nii.gz")
    costs = [fill_command(tiny(), folder, method).beside(script) for method in METHODS]
    table("Start-up", [*HEADS, "ITK"], [[*costs, script]])


def scale(folder):
    def measure(phantom, runs):
        raw = files.write_raw(phantom, folder)
        held = (2 * phantom.labels.nbytes + phantom.image.nbytes) / 1e6
        costs = [in_host("c", method, runs, raw) for method in METHODS]
        return [Cost(cost.seconds, cost.megabytes - held) for cost in costs]

    once, tenfold = measure(usual(), 4), measure(usual().repeated(10), 2)
    growth = [
        f"{times(large.seconds / small.seconds)}, {times(large.megabytes / small.megabytes)}"
        for small, large in zip(once, tenfold, strict=True)
    ]
    rows = [["Usual", *once], ["Ten times", *tenfold], ["Growth", *growth]]
    table("Size", ["Volume", *HEADS], rows)


def avx2(folder):
    raw, peer = files.write_raw(usual(), folder), itk_on(usual())
    costs = [in_host("c", "deep", 3, raw, ONEDNN_MAX_CPU_ISA=limit) for limit in ("ALL", "AVX2")]
    row = ["`deep`", *(Cost(cost.seconds).beside(peer) for cost in costs)]
    table("Instruction sets", ["Method", "All of this CPU's", "AVX2 alone"], [row])


def command_table(title, listed):
    rows = ([name, of_command(*arguments)] for name, arguments in listed.items())
    table(title, ["Command", "Whole process"], rows)


def commands(folder):
    drawn, scan = nifti(usual(), folder)
    truth = files.write_nifti(finished().labels, usual().spacing, folder / "truth.nii.gz")
    series = save_series(folder / "ct", usual().image, usual().spacing)
    contours = folder / "drawn.dcm"
    cohort = folder / "cases.csv"
    lines = [f"{drawn},{scan},{number}.nii.gz\n" for number in range(4)]
    cohort.write_text("labels,image,output\n" + "".join(lines))
    listed = {
        "`convert` of the scan, .nii.gz to .nii.gz": ["convert", scan, "copy.nii.gz"],
        "`convert` to a structure set": ["convert", drawn, contours, "--image", series],
        "`convert` from it": ["convert", contours, "back.nii.gz", "--image", series],
        "`fill` of it, with `smooth`": [
            *("fill", contours, "--image", series, "--method", "smooth"),
            *("--output", "filled.dcm"),
        ],
        "`evaluate`, with `smooth` and `sbi`": ["evaluate", truth, "--method", "smooth,sbi"],
        "`batch` of four, with `deep`": ["batch", cohort, "-o", "out", "--device", "cpu"],
        "`surface` of the finished organs": ["surface", truth, "--output", "organs.ply"],
    }
    command_table("Other commands", listed)


def ducts(folder):
    spacing = (EVERY * usual().spacing[0], *usual().spacing[1:])
    thick = phantoms.Phantom(finished().labels[::EVERY], finished().image[::EVERY], spacing)
    labels, scan = nifti(thick, folder)
    common = [scan, "--output", "denser.nii.gz", "--device", "cpu"]
    listed = {
        "`upsample`": ["upsample", *common],
        "`ducts`, in the largest organ": ["ducts", *common, "--mask", labels, "--mask-label", 1],
    }
    command_table("Thick slices", listed)


PARTS = {
    part.__name__: part
    for part in (cases, gaps, axes, hosts, startup, scale, avx2, commands, ducts)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    chosen = parser.parse_args().parts or PARTS
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    failures = []
    with tempfile.TemporaryDirectory() as folder:
        for name in chosen:
            try:
                PARTS[name](Path(folder))
            except ChildProcessError as failure:
                failures.append(f"The part `{name}` is incomplete: {failure}")
    sys.exit("\n".join(failures) or 0)


main()
