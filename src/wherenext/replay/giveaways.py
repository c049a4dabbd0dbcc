"""Columns that give the answer away.

A replay's table was made after the sampling, so it may hold a copy of the result under another name, a status set from
it, or a column filled in only for the finds. A live campaign would have none of these.
"""

import logging

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from wherenext.core.arrays import Bools, Floats
from wherenext.core.results import Results
from wherenext.core.sites import Concept
from wherenext.core.table_pool import TablePool

GIVES_AWAY, SUSPECT = 0.96, 0.85
"""On a scale where 0 tells nothing of the answers and 1 tells all. Honest concepts seldom pass 0.8."""
_LEAST_FINDS = 3


def without_giveaways(pool: TablePool, results: Results) -> TablePool:
    warn = logging.getLogger("wherenext").warning
    kept = []
    for at, concept in enumerate(pool.concepts):
        tells = _tells(concept, pool.sites.values[:, at], results)
        if tells >= GIVES_AWAY:
            warn(
                f"Left out, as it gives the answer away: {concept.name}. "
                "If it really is known before sampling, list the concepts yourself with --concept."
            )
            continue
        if tells >= SUSPECT:
            warn(f"{concept.name} tells most of the answers. Unless it is known before sampling, --ignore it.")
        kept.append(at)
    return pool.with_concepts(kept)


def _tells(concept: Concept, values: Floats, results: Results) -> float:
    values, results = values[~results.inconclusive], results[~results.inconclusive]
    find, gaps = results.find, np.isnan(values)
    if min(find.sum(), (~find).sum()) < _LEAST_FINDS:
        return 0.0
    detected = (results.low == results.high) & (results.low > -1) & ~gaps
    if concept.classes or len(pd.unique(values)) <= 10:
        return _separation(_rate_in_class(values, find), find, either_way=False)
    signs = [_separation(np.where(gaps, end, values), find) for end in (-np.inf, np.inf)]
    if detected.sum() >= 20 and len(np.unique(results.low[detected])) > 5 and np.ptp(values[detected]):
        signs.append(abs(np.corrcoef(rankdata(values[detected]), rankdata(results.low[detected]))[0, 1]))
    return float(max(signs))


def _separation(values: Floats, find: Bools, either_way: bool = True) -> float:
    """Twice the area under the ROC curve, less one."""
    separation = float(2 * (rankdata(values)[find].mean() - (find.sum() + 1) / 2) / (~find).sum() - 1)
    return abs(separation) if either_way else separation


def _rate_in_class(values: Floats, find: Bools) -> Floats:
    """The share of finds among the other sites of each site's class."""
    classes = pd.factorize(values, use_na_sentinel=False)[0]
    finds, sites = np.bincount(classes, find)[classes], np.bincount(classes)[classes]
    return np.asarray((finds - find + find.mean()) / sites)
