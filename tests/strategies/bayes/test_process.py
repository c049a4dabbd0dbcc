import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from wherenext.strategies.bayes import kernel
from wherenext.strategies.bayes.features import Inputs
from wherenext.strategies.bayes.kernel import Kernels
from wherenext.strategies.bayes.process import Evidence, Process, condition, truncated


def inputs(count, seed):
    rng = np.random.default_rng(seed)
    return Inputs(rng.normal(size=(count, 3)), rng.normal(size=(count, 3)), np.zeros(count))


def covariance(kernels, sites):
    return kernels.between(sites, sites).total()[0] + kernels.noise[0] * np.eye(len(sites))


LOGS = np.random.default_rng(0).normal(-0.5, 0.5, (1, kernel.RELEVANCE + 3))
KNOWN, LEVELS = inputs(15, 1), np.random.default_rng(2).normal(size=15)


def test_the_gradient_agrees_with_finite_differences():
    def likelihood(logs):
        return stats.multivariate_normal(cov=covariance(Kernels(logs), KNOWN)).logpdf(LEVELS)

    slopes = [(likelihood(LOGS + step) - likelihood(LOGS - step)) / 2e-5 for step in 1e-5 * np.eye(LOGS.size)]
    found = Process(Kernels(LOGS), Evidence.at_first(KNOWN, LEVELS, LEVELS, 1)).gradient()[0]
    assert found == pytest.approx(slopes, abs=1e-5)


def test_predictions_over_place_agree_with_scikit_learn():
    logs, new = LOGS.copy(), inputs(6, 3)
    logs[0, [kernel.FAR, kernel.LINEAR, kernel.CURVED]] = -40
    near, reach = np.exp(logs[0, [kernel.NEAR, kernel.NEAR_RANGE]])
    noise = Kernels(logs).noise.item()
    theirs = near * Matern(reach, nu=0.5) + ConstantKernel(kernel.CONSTANT) + WhiteKernel(noise)
    mean, joint = (
        GaussianProcessRegressor(theirs, optimizer=None).fit(KNOWN.place, LEVELS).predict(new.place, False, True)
    )
    process = Process(Kernels(logs), Evidence.at_first(KNOWN, LEVELS, LEVELS, 1))
    assert np.allclose(np.vstack(process.predict(new)), [mean, np.diag(joint)])
    assert np.allclose(process.belief(new)[1] + noise * np.eye(6), joint)


@pytest.mark.parametrize(("low", "high"), [(-np.inf, -2.0), (-np.inf, 1.0), (0.5, np.inf)])
def test_truncated_moments_agree_with_scipy(low, high):
    exact = stats.truncnorm((low - 0.3) / 1.5, (high - 0.3) / 1.5, 0.3, 1.5).stats()
    assert truncated(*map(np.array, (0.3, 2.25, low, high))) == pytest.approx(exact)


def test_non_detects_move_the_belief_as_rejection_sampling_does():
    sites, kernels = inputs(5, 4), Kernels(LOGS)
    low, high = np.array([-np.inf, -np.inf, 0]), np.array([-0.5, 0, np.inf])
    worlds = np.random.default_rng(0).multivariate_normal(np.zeros(5), covariance(kernels, sites), 400_000)
    kept = worlds[((worlds[:, :3] > low) & (worlds[:, :3] < high)).all(axis=1), 3:]
    mean, variance = condition(kernels, Evidence.at_first(sites[:3], low, high, 1), 12).predict(sites[3:])
    assert mean[0] == pytest.approx(kept.mean(axis=0), abs=0.04)
    assert variance[0] == pytest.approx(kept.var(axis=0), rel=0.04)
