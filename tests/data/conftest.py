import pytest

from reportkit.data.units import read_units
from reportkit.parameters import Parameters


@pytest.fixture
def read(tmp_path):
    """Save text (or bytes) as a file and read its units: read("a,b\\n...", unit="a")."""

    def save_and_read(content, file="table.csv", periods=False, **settings):
        path = tmp_path / file
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_units(Parameters(data=path, **settings), periods=periods)

    return save_and_read
