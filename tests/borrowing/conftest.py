import pytest

from benchmarks.simulated_panels import write_grid


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr("reportkit.stats.borrowing.chain.MOST_SWEEPS", 40)


@pytest.fixture
def grid(tmp_path):
    return lambda areas: write_grid(areas, tmp_path / "grid.geojson")
