import numpy as np
import pytest
from scipy.special import ndtr

from wherenext.strategies.bayes.lookahead import Worlds


def test_later_finds_agree_with_conditioning_on_each_result_in_turn():
    rng = np.random.default_rng(0)
    root, mean, noise = rng.normal(size=(7, 3)), rng.normal(-1, 0.4, 7), 0.3
    joint, exact = root @ root.T / 3 + noise * np.eye(7), []
    for site in range(7):
        results = rng.normal(mean[site], np.sqrt(joint[site, site]), (20_000, 1))
        slope, others = joint[site] / joint[site, site], np.arange(7) != site
        variance = (np.diag(joint) - slope * joint[site])[others]
        chances = ndtr((mean + slope * (results - mean[site]))[:, others] / np.sqrt(variance))
        exact.append(np.sort(chances)[:, -2:].sum(axis=1).mean())
    worlds = Worlds(mean, joint - noise * np.eye(7), noise, rng)
    assert worlds.later_finds(np.arange(7), 2) == pytest.approx(exact, abs=0.03)


def test_a_site_among_many_like_it_teaches_more_until_one_is_pending():
    covariance = np.eye(12)
    covariance[:6, :6] = 1
    worlds = Worlds(np.full(12, -1.0), covariance, 0.05, np.random.default_rng(0))
    clustered, lone = worlds.later_finds(np.array([0, 11]), 4) - worlds.finds_now(4)
    assert clustered > lone + 0.2
    worlds.imagine(1)
    assert worlds.later_finds(np.array([0]), 4) - worlds.finds_now(4) < clustered / 4
