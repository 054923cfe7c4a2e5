import pytest

from tests.stream.rig import Rig


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def rig(bootstrap, tmp_path):
    rig = Rig(bootstrap, tmp_path)
    yield rig
    rig.close()
