import pytest

from reportkit.parameters import Parameters
from tests.data.one_measure import read_flat


@pytest.fixture
def read(tmp_path):
    """Save text (or bytes) as a file and read its units: read("a,b\\n...", unit="a")."""

    def save_and_read(content, file="table.csv", periods=False, **settings):
        path = tmp_path / file
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_flat(Parameters(data=path, **settings), periods=periods)

    return save_and_read
