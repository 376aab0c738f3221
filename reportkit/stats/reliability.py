"""How much more data would make a table rankable."""

import numpy as np
from scipy.special import chdtri

_MULTIPLES = np.geomspace(1e-4, 1e4, 801)
_NOISES_USED = 200


def signal_interval(signal: float, noise: np.ndarray, level: float) -> tuple[float, float]:
    """Limits for τ² over the median s², of which `signal` is the estimate. The lower may be 0.

    `noise` is each unit's s² over the median. The limits are those of the likelihood ratio, for
    normal estimates that scatter just as the fitted τ² would have them.
    """
    used = np.quantile(noise, (np.arange(_NOISES_USED) + 0.5) / _NOISES_USED, method="inverted_cdf")
    tried = np.append(0, _MULTIPLES * max(signal, 0.01))
    ratio = (signal + used) / (tried[:, None] + used)
    deviance = (len(noise) - 1) * np.mean(ratio - 1 - np.log(ratio), axis=1)
    plausible = np.append(tried[deviance <= chdtri(1, 1 - level)], signal)
    return float(plausible.min()), float(plausible.max())
