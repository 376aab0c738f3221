import numpy as np
import pytest
from scipy.special import ndtri

from reportkit.stats.tally import stratified_normals, stratified_uniforms


@pytest.mark.parametrize("draws", [1, 4, 5, 70, 10_000])
def test_interpolated_normals_are_the_quantiles_of_their_slices(draws):
    found = stratified_normals(np.random.default_rng(0), 50, draws)
    exact = ndtri(stratified_uniforms(np.random.default_rng(0), 50, draws))
    assert np.abs(found - exact).max() < 1e-12
