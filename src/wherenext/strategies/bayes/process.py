"""Gaussian processes over the sites' levels, and their fit to results that may be only bounds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from wherenext.core.arrays import Floats, Ints
from wherenext.strategies.bayes.features import Inputs
from wherenext.strategies.bayes.kernel import Kernels, Terms, distances

_BLOCK = 100_000
"""Covariances are worked out this many at a time, which keeps them in the processor's cache."""


@dataclass(frozen=True)
class Evidence:
    """Results as noisy readings of levels, one row for each kernel.

    By expectation propagation (Minka 2001), a bound is replaced by the reading that would move the belief about its
    level just as the bound does.
    """

    inputs: Inputs
    low: Floats
    high: Floats
    reading: Floats
    doubt: Floats
    """The variance of each reading. It is 0 for a detection."""

    @staticmethod
    def at_first(inputs: Inputs, low: Floats, high: Floats, kernels: int) -> "Evidence":
        guess = np.where(np.isinf(low), np.minimum(high - 0.5, -1), np.where(np.isinf(high), low + 0.5, low))
        doubt = np.where(np.isinf(low) & np.isinf(high), 1e4, low < high)
        return Evidence(inputs, low, high, np.tile(guess, (kernels, 1)), np.tile(doubt, (kernels, 1)))

    def __getitem__(self, rows: Ints) -> "Evidence":
        return Evidence(self.inputs[rows], self.low[rows], self.high[rows], self.reading[:, rows], self.doubt[:, rows])

    def of_first(self, kernels: int) -> "Evidence":
        return replace(self, reading=self.reading[:kernels], doubt=self.doubt[:kernels])


class Process:
    """Several Gaussian processes, one for each kernel, conditioned on the same results."""

    def __init__(self, kernels: Kernels, evidence: Evidence, distance: Floats | None = None) -> None:
        self.kernels, self.evidence = kernels, evidence
        self._terms = kernels.between(evidence.inputs, evidence.inputs, distance)
        covariance = self._terms.total().astype(float)
        np.einsum("kii->ki", covariance)[...] += kernels.noise + evidence.doubt
        self._precision = np.linalg.inv(covariance)
        self._weights = np.einsum("kij,kj->ki", self._precision, evidence.reading - evidence.inputs.prior)

    def left_out(self) -> tuple[Floats, Floats]:
        """The mean and the variance of each result's level, given all the other results."""
        own = np.einsum("kii->ki", self._precision)
        return self.evidence.reading - self._weights / own, np.maximum(1 / own - self.evidence.doubt, 1e-3)

    def levels(self) -> Floats:
        """The best estimate of each result's level."""
        return np.asarray((self.evidence.reading - self.evidence.doubt * self._weights).mean(axis=0))

    def refined(self) -> Evidence:
        """The evidence after one damped step of expectation propagation."""
        old = self.evidence
        bounded = np.isinf(old.low) != np.isinf(old.high)
        if not bounded.any():
            return old
        mean, variance = (each[:, bounded] for each in self.left_out())
        new_mean, new_variance = truncated(mean, variance, old.low[bounded], old.high[bounded])
        reading, doubt = old.reading.copy(), old.doubt.copy()
        precision = (1 / new_variance - 1 / variance + 1 / doubt[:, bounded]) / 2
        pull = (new_mean / new_variance - mean / variance + reading[:, bounded] / doubt[:, bounded]) / 2
        reading[:, bounded], doubt[:, bounded] = pull / precision, 1 / precision
        return Evidence(old.inputs, old.low, old.high, reading, doubt)

    def gradient(self) -> Floats:
        """Of the log marginal likelihood, in the logarithm of each setting."""
        outer = (self._weights[:, :, None] * self._weights[:, None, :] - self._precision) / 2
        return self._terms.gradient(outer.astype(self.evidence.inputs.x.dtype))

    def towards(self, inputs: Inputs) -> Terms:
        return self.kernels.between(inputs, self.evidence.inputs)

    def effect(self, covariance: Floats) -> Floats:
        """How far the results move each kernel's mean at some sites, through these covariances with them."""
        return np.asarray((covariance @ self._weights.astype(covariance.dtype)[:, :, None])[:, :, 0])

    def predict(self, inputs: Inputs, with_variance: bool = True) -> tuple[Floats, Floats]:
        """Each kernel's mean and variance of the level at each site. The variance is the prior one unless asked for."""
        mean, variance = np.tile(inputs.prior, (len(self.kernels), 1)), self.kernels.variance(inputs)
        precision = self._precision.astype(inputs.x.dtype)
        step = max(_BLOCK // max(self._weights.size, 1), 128)
        for start in range(0, len(inputs), step):
            rows = slice(start, start + step)
            covariance = self.towards(inputs[rows]).total()
            mean[:, rows] += self.effect(covariance)
            if with_variance:
                variance[:, rows] -= np.einsum("kij,kij->ki", covariance @ precision, covariance)
        return mean, np.maximum(variance, self.kernels.noise)

    def belief(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """The mean and the covariance of the levels at these sites, over all the kernels, without noise."""
        across = self.towards(inputs).total()
        means = inputs.prior + self.effect(across)
        known = across @ self._precision.astype(across.dtype) @ across.mT
        apart = means - means.mean(axis=0)
        within = (self.kernels.between(inputs, inputs).total() - known).mean(axis=0)
        return means.mean(axis=0), within + apart.T @ apart / len(apart)


def truncated(mean: Floats, variance: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of a normal distribution that is cut off on one side."""
    side, deviation = np.where(np.isinf(low), -1.0, 1.0), np.sqrt(variance)
    inside = side * (mean - np.where(np.isinf(low), high, low)) / deviation
    hazard = np.exp(-(inside**2) / 2 - log_ndtr(inside)) / np.sqrt(2 * np.pi)
    return mean + side * deviation * hazard, variance * np.clip(1 - hazard * (hazard + inside), 1e-3, 1 - 1e-4)


def condition(kernels: Kernels, evidence: Evidence, steps: int = 3) -> Process:
    """The processes of kernels that are already fitted."""
    process = Process(kernels, evidence.of_first(len(kernels)))
    for _ in range(steps):
        if (refined := process.refined()) is not process.evidence:
            process = Process(kernels, refined)
    return process


def fit(evidence: Evidence, centres: Floats, spread: Floats, steps: int) -> Process:
    """For each row of `centres`, the likeliest settings under a normal prior around it.

    With centres drawn from the prior, the fits spread about as the posterior does ("randomise, then optimise", Bardsley
    et al. 2014). Each step of Adam on the settings goes with one of expectation propagation.
    """
    distance = distances(evidence.inputs, evidence.inputs)
    moved, momentum, power = np.zeros((3, *centres.shape))
    for step in range(1, steps + 1):
        process = Process(Kernels(centres + spread * moved), evidence, distance)
        evidence, slope = process.refined(), process.gradient() * spread - moved
        momentum, power = 0.6 * momentum + 0.4 * slope, 0.9 * power + 0.1 * slope**2
        rate = 0.25 * (1.5 - (step - 1) / steps)
        moved = moved + rate * momentum / (1 - 0.6**step) / (np.sqrt(power / (1 - 0.9**step)) + 0.5)
    return Process(Kernels(centres + spread * moved), evidence, distance)
