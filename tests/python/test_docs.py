"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess

import pytest
from program_support import BUILD, ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("resources/models/*.md")]


def first_example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_the_python_example_fills():
    names = {}
    exec(first_example("docs/python.md", "python"), names)
    assert names["filled"].any(axis=(1, 2)).all()


def test_the_c_example_fills(tmp_path):
    (tmp_path / "example.c").write_text(first_example("docs/c.md", "c"))
    paths = [f"-I{ROOT}/core/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib"]
    subprocess.run(["cc", "example.c", *paths, "-lslicefill"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0


def test_the_library_exports_only_its_own_names():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "lib/libslicefill.so"])
    assert {line.split()[-1].split(b"_")[0] for line in listing.splitlines()} == {b"slicefill"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
