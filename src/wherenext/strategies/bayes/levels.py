"""Results on the model's scale.

A site's *level* is 0 at the threshold and positive for a find, and levels spread about 1 over the sites. A detection
gives its level. A non-detect, or a bare yes or no, only bounds it.
"""

import numpy as np

from wherenext.core.arrays import Floats
from wherenext.core.results import Results

SQUASH = 2.0
"""Beyond this many standard deviations from the threshold, differences count for less and less."""


def level_bounds(results: Results) -> tuple[Floats, Floats]:
    """The least and the most that each level can be. They are equal, or else one of them is infinite."""
    low, high, find = results.low, results.high, results.find
    if len(np.unique(low[find])) <= 1 and (high[~find] == -1).all():
        return np.where(find, 0.0, -np.inf), np.where(find, np.inf, 0.0)
    is_ratio = low.min() >= -1  # Otherwise the threshold is a ceiling, or amounts can be negative.
    with np.errstate(divide="ignore"):
        low, high = (np.log1p(margin) if is_ratio else np.arcsinh(margin) for margin in (low, high))
    low = np.where(~is_ratio & (results.low == -1) & (results.high > -1), -np.inf, low)
    high = np.where(np.isneginf(high), low[np.isfinite(low)].min(initial=0), high)
    middle = np.where(np.isinf(low), high - 0.7, np.where(np.isinf(high), low + 0.7, 0))
    both = np.isfinite(low) & np.isfinite(high)
    middle[both] = (low[both] + high[both]) / 2
    middle = np.where(np.isfinite(middle), middle, 0)
    low, high = np.where(both, middle, low), np.where(both, middle, high)
    low, high, middle = (SQUASH * np.arcsinh(each / _spread(middle) / SQUASH) for each in (low, high, middle))
    return low / _spread(middle), high / _spread(middle)


def _spread(levels: Floats) -> float:
    """Their standard deviation, drawn toward what their distance from the threshold suggests while they are few."""
    squares = ((levels - levels.mean()) ** 2).sum() + 3 * (levels**2).mean() / 2.7
    return float(np.sqrt(squares / (len(levels) + 3))) or 1.0
