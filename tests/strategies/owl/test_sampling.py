import math

import numpy as np
import pytest

from wherenext.strategies.owl.sampling import View, log_scores, priority
from wherenext.strategies.owl.settings import Settings


def view_of(pixels, mean, sigma=None):
    site = pixels.mean(1)
    return View(pixels, site, site, np.zeros(len(site)), mean, np.ones_like(mean) if sigma is None else sigma)


@pytest.fixture
def small():
    rng = np.random.default_rng(0)
    return view_of(rng.random((6, 9)), rng.random((6, 4)), 0.5 + rng.random((6, 4))), rng.random((5, 4))


def test_log_scores_equal_equations_6_to_9_as_printed(small):
    view, queried = small
    for row, (pixels, mean) in enumerate(zip(view.pixels, view.mean, strict=True)):
        w = sum(math.dist(mean, other) ** 2 for other in queried)
        explore = math.exp(w) * sum(math.exp(-abs(p - 0.5)) for p in pixels)
        exploit = math.exp(-w) * sum(math.exp(p) for p in pixels)
        for options, spent, kappa in (({"alpha": 1}, 20, 30 / 70), ({}, 20, 0), ({"training": True}, 45, 1)):
            score = priority(view, queried, 50, spent, Settings(scoring="literal", **options))[row]
            assert math.exp(score) == pytest.approx(kappa * explore + (1 - kappa) * exploit)


def test_scaled_scores_equal_theorems_4_2_and_4_3(small):
    view, queried = small
    explore, exploit = log_scores(view, queried, Settings(scoring="scaled"))
    for row, pixels in enumerate(view.pixels):
        each = [sum((view.mean[row] - other) ** 2 / (2 * view.sigma[row] ** 2)) for other in queried]
        assert math.exp(explore[row]) == pytest.approx(sum(map(math.exp, each)) * np.exp(-abs(pixels - 0.5)).sum())
        assert math.exp(exploit[row]) == pytest.approx(math.exp(-sum(each)) * np.exp(pixels).sum())


@pytest.mark.parametrize("scoring", ["literal", "scaled", "normalised"])
def test_scores_stay_finite_where_exp_would_overflow(small, scoring):
    view, queried = small
    assert np.isfinite(priority(view, 100 * np.tile(queried, (200, 1)), 50, 20, Settings(scoring=scoring))).all()


def test_kappa_shifts_the_normalised_choice_but_the_literal_one_only_at_the_very_end():
    view = view_of(
        np.array([[0.5], [0.95]]), np.array([[2.0], [0.0]])
    )  # a novel toss-up, and a familiar near-certainty
    queried = np.array([[-1.0], [1.0]] * 5)

    def choices(scoring):
        return [
            priority(view, queried, 50, spent, Settings(scoring=scoring, alpha=1)).argmax() for spent in (1, 40, 50)
        ]

    assert choices("normalised") == [0, 1, 1]
    assert choices("literal") == [0, 0, 1]


def test_without_relevance_guidance_the_queried_regions_do_not_matter(small):
    view, queried = small
    settings = Settings(scoring="literal", relevance_guided=False)
    np.testing.assert_array_equal(
        priority(view, queried, 50, 5, settings), priority(view, queried + 9, 50, 5, settings)
    )
