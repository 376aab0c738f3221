"""Whether sums over sets of people can be added and subtracted until only a few people are left."""

import numpy as np
from scipy.linalg import null_space, orth

MOST_STEPS = 2000  # of the search. Past that the answer is yes, which is the safe one
_TOLERANCE = 1e-8


def isolates(sets: np.ndarray, people: np.ndarray, most: int) -> bool:
    """Return whether some linear combination of the sets counts from 1 to `most` people alone.

    `sets` is (cells, sets) of 0 and 1, and `people` says how many are in each cell. The leverages
    of such people add up to at least 1, so one has 1 / `most` or more. The search deletes each
    candidate in turn, and stops when a deletion would lower the matrix's rank.
    """
    few = people <= most
    free = null_space(sets[~few]) if not few.all() else np.eye(sets.shape[1])
    combinations = sets[few] @ free  # those that cancel in every larger cell
    if not combinations.size or np.abs(combinations).max() < _TOLERANCE:
        return False
    sizes = people[few].astype(float)
    stack = [(orth(combinations * sizes[:, None] ** 0.5, _TOLERANCE), sizes, most)]
    for _ in range(MOST_STEPS):
        if not stack:
            return False
        basis, sizes, budget = stack.pop()
        leverage = np.sum(basis**2, axis=1)
        if (leverage[sizes <= budget] > 1 - _TOLERANCE).any():
            return True
        for cell in np.flatnonzero((sizes < budget) & (leverage * budget >= sizes - _TOLERANCE)):
            left, row = budget - sizes[cell], basis[cell]
            stretch = ((1 - leverage[cell]) ** -0.5 - 1) / leverage[cell]
            sizes = np.where(np.arange(len(sizes)) == cell, np.inf, sizes)  # tried, so not again
            rest = basis + stretch * np.outer(basis @ row, row)
            rest[cell] = 0
            stack.append((rest, sizes, left))
    return True
