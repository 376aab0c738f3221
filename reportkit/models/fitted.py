"""What a model of any table says of the spread between units, and the one rule that reads it."""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np
import pandas as pd

from reportkit.data.table import UnitTable
from reportkit.parameters import Parameters
from reportkit.stats.own import Rankability

Support = Literal["none", "weak", "partial", "reasonable"]

REASONABLE = 0.7  # the rankability that Lingsma and colleagues call reasonable
MOSTLY_REAL = 0.5
NEGLIGIBLE = 0.05
UNEQUAL = 0.05  # the p-value under which units are not all alike


class Fitted(ABC):
    @property
    @abstractmethod
    def data(self) -> UnitTable: ...

    @property
    @abstractmethod
    def higher_is_better(self) -> bool: ...

    @property
    @abstractmethod
    def figures(self) -> pd.DataFrame:
        """Each unit's labels, its own figure as `observed`, and whatever lies behind that."""

    @property
    @abstractmethod
    def twins(self) -> np.ndarray:
        """A label shared by units with identical data."""

    @property
    @abstractmethod
    def spread(self) -> Rankability: ...

    @property
    @abstractmethod
    def real_share(self) -> float:
        """The rankability of all but the standouts."""

    @property
    @abstractmethod
    def differ(self) -> bool:
        """Whether a test rejects that all but the standouts are alike."""

    @property
    def variance(self) -> float:
        """τ², the variance between units' true levels."""
        return self.spread.variance

    @property
    def rankability(self) -> float:
        """ρ, the share of a typical unit's observed variation that is real."""
        return self.spread.share

    @property
    def reliability(self) -> np.ndarray:
        """Rankability, with each unit's own noise in place of the typical one."""
        return self.spread.by_unit

    @property
    def standouts(self) -> np.ndarray:
        """Positions of units far beyond both chance and the ordinary spread, if they are few."""
        return np.array([], int)

    @property
    def settings(self) -> Parameters:
        return self.data.settings

    @property
    def compared(self) -> pd.Series:
        """The unshrunk figure that a naive table would rank."""
        return self.figures.get("adjusted", self.figures["observed"])

    def back(self, levels: np.ndarray) -> np.ndarray:
        """From levels to the units of `ranks.csv`."""
        return levels

    @property
    def support(self) -> Support:
        """How far the data bear a ranking of all but the standouts."""
        share = self.real_share
        if share < NEGLIGIBLE or not self.differ:
            return "none"
        return "weak" if share < MOSTLY_REAL else "partial" if share < REASONABLE else "reasonable"
