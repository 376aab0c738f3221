import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from reportkit.stats.own import OwnEstimates
from reportkit.stats.posterior.summary import NormalPosterior, summarise_posterior
from reportkit.stats.tally import tally_all
from reportkit.stats.threads import one_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_stands_until_the_last_of_two_overlapping_blocks_ends():
    with threadpool_limits(2, "blas"):
        usual, first, second = blas_threads(), one_thread(), one_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == usual


@pytest.mark.parametrize("faulty", [0, 2])
def test_a_fault_in_counting_any_chunk_reaches_the_caller(faulty):
    class Tally:
        def add(self, chunk):
            if chunk == faulty:
                raise ValueError("faulty")

    with pytest.raises(ValueError, match="faulty"):
        tally_all(range(3), Tally().add)


def test_a_model_may_fill_one_array_again_and_again():
    class Thrifty(NormalPosterior):
        def draws(self, count, seed):
            buffer = np.empty((50, len(self.mean)))
            for chunk in np.vstack(list(super().draws(count, seed))).reshape(-1, *buffer.shape):
                buffer[:] = chunk
                yield buffer
                buffer[:] = np.nan

    levels = OwnEstimates(np.linspace(0, 3, 200), np.ones(200))
    thrifty, usual = (
        summarise_posterior(model(levels), True, 0.95, 1000, 1).ranks
        for model in (Thrifty, NormalPosterior)
    )
    assert (thrifty.low == usual.low).all() and (thrifty.p_best == usual.p_best).all()
