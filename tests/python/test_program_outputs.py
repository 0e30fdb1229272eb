"""What others can see of a file while it is replaced. A preloaded library watches from within."""

import os

import pytest
from program_support import columns, fill_arguments, run, save, thinned
from tools_support import call

WATCHER = r"""
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int fflush(FILE *stream) {
    struct stat status;
    if (stream && !fstat(fileno(stream), &status) && S_ISREG(status.st_mode))
        dprintf(2, "written as %o\n", status.st_mode & 0777);
    return fflush_unlocked(stream);
}

int rename(const char *from, const char *to) {
    const int folder = open(dirname(strdupa(to)), O_RDONLY);
    dprintf(2, "renamed %s\n", flock(folder, LOCK_EX | LOCK_NB) ? "alone" : "unguarded");
    close(folder);
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
"""


@pytest.fixture(scope="module")
def watching(tmp_path_factory):
    source = tmp_path_factory.mktemp("watcher") / "watcher.c"
    source.write_text(WATCHER)
    call("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", source.with_suffix(".so"))
    return os.environ | {
        "LD_PRELOAD": str(source.with_suffix(".so")),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }


def watched_fill(folder, environment) -> list[str]:
    drawn = save(folder / "drawn.nii", thinned(columns()))
    done = run(*fill_arguments(drawn, folder / "filled.nii", "--force"), env=environment, umask=0)
    assert done.returncode == 0, done.stderr
    return done.stderr.splitlines()


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_a_private_file_and_its_new_record_are_never_open_to_others(mode, watching, tmp_path):
    save(tmp_path / "filled.nii", columns()).chmod(mode)
    seen = watched_fill(tmp_path, watching)
    assert {line for line in seen if line.startswith("written")} == {"written as 600"}
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("filled*")] == [mode, mode]


def test_labels_and_record_appear_while_no_other_run_can_put_its_own(watching, tmp_path):
    seen = watched_fill(tmp_path, watching)
    assert [line for line in seen if line.startswith("renamed")] == ["renamed alone"] * 2
    assert "written as 666" in seen
