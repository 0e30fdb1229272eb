import locale
import signal

import pytest
from program_support import BUILD
from tools_support import call

# A shell's background jobs ignore Ctrl+C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What `cmake --install` gives."""
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.fixture(autouse=True)
def kept_locale():
    """SimpleITK's DICOM code leaves the process in the C locale, where text is ASCII."""
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)
