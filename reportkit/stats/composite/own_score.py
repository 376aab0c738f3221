"""What a unit's own data say of its score, apart from what the model expected of it."""

import numpy as np

from reportkit.stats.composite.fit import CompositeFit, part_pooling
from reportkit.stats.confidence import unshrunk
from reportkit.stats.families import Observations


def own_scores(
    fit: CompositeFit, mean: np.ndarray, sd: np.ndarray, domain: str | None = None
) -> Observations:
    """Return the likelihood of each unit's score, from its mean and SD in the nested model.

    The index is taken as linear in the parts, a'x. Along a, the prior is divided out of the
    posterior. Across it the prior stays, or one noisy measure would leave every rank open.
    """
    layout, pooling = fit.layout, part_pooling(fit.inputs) * [part.scale for part in fit.inputs]
    weights = np.array([m.sign * m.weight * (domain in (None, m.domain)) for m in fit.measures])
    residuals, variances = [], []
    for posterior in fit.posteriors:
        coefficients, groups, predictors = posterior.mean
        root = pooling @ posterior.unit_root  # (units, measures, parts)
        spread = np.var(predictors @ pooling.T, axis=0) + np.sum(root**2, axis=2).mean(axis=0)
        gradient = fit.applies.T * weights / np.sqrt(spread)
        effects = (predictors - layout.design @ coefficients - groups[layout.group]) @ pooling.T
        residuals.append(np.sum(gradient * effects, axis=1))
        variances.append(np.sum(np.einsum("um,ump->up", gradient, root) ** 2, axis=1))
    residual, variance = np.mean(residuals, axis=0), np.mean(variances, axis=0)
    scored = variance > 0  # a domain may not apply to a unit
    reliability = 1 - variance / np.mean((np.square(residuals) + variances)[:, scored])
    distance = sd * residual / np.sqrt(np.where(scored, variance, 1))
    return unshrunk(mean, np.where(scored, sd, 1), distance, reliability * scored)
