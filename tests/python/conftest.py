import pytest
from program_support import BUILD
from tools_support import call


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What `cmake --install` gives."""
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--prefix", folder)
    return folder
