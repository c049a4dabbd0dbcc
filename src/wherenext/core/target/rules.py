"""The parts of a target, and how each judges a sample: yes, no, or cannot tell."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from wherenext.core.arrays import Bools, Floats
from wherenext.core.names import folded
from wherenext.core.target.samples import OFF_SCALE, Quantity, Samples
from wherenext.core.units import tidy


class Verdict(NamedTuple):
    """For each sample. One that is neither `yes` nor `no` is inconclusive."""

    yes: Bools
    no: Bools
    low: Floats
    high: Floats
    graded: bool
    """False where the margins are only -1 and 1."""


def _ungraded(yes: Bools, no: Bools) -> Verdict:
    return Verdict(yes, no, np.where(yes, 1.0, -1.0), np.where(no, -1.0, 1.0), graded=False)


@dataclass(frozen=True)
class Comparison:
    """A weighted sum, often of one term, against a threshold."""

    terms: tuple[tuple[float, Quantity], ...]
    upward: bool
    inclusive: bool
    threshold: float

    @property
    def quantities(self) -> list[Quantity]:
        return [quantity for _, quantity in self.terms]

    def judge(self, samples: Samples) -> Verdict:
        sign = 1 if self.upward else -1
        low: Floats = np.zeros(len(samples))
        high = low
        low_open, high_open = np.zeros((2, len(samples)), bool)
        for weight, quantity in self.terms:
            amounts = samples.amounts(quantity, weight * sign > 0)
            ends = [(amounts.low, amounts.low_open), (amounts.high, amounts.high_open)]
            (least, least_open), (most, most_open) = ends if weight * sign > 0 else ends[::-1]
            low, high = low + weight * sign * least, high + weight * sign * most
            low_open, high_open = low_open | least_open, high_open | most_open
        if len(self.terms) > 1 or self.terms[0][0] != 1:
            low, high = tidy(low), tidy(high)
        bar = sign * self.threshold
        yes = (low > bar) | ((low == bar) & (self.inclusive | low_open))
        no = (high < bar) | ((high == bar) & ((not self.inclusive) | high_open))
        if bar == 0:
            # Every limit is above zero, and "above zero" asks only whether the analyte was found.
            no |= self.upward & ~yes & np.isfinite(high)
            return _ungraded(yes, no)
        low, high = (low - bar) / abs(bar), (high - bar) / abs(bar)
        off_scale = OFF_SCALE**0.5
        return Verdict(yes, no, np.where(low > off_scale, 0.0, low), np.where(high < -off_scale, 0.0, high), True)


@dataclass(frozen=True)
class Presence:
    """At least so many of some things are there."""

    things: tuple[Quantity, ...]
    least: int = 1

    @property
    def quantities(self) -> list[Quantity]:
        return list(self.things)

    def judge(self, samples: Samples) -> Verdict:
        amounts = [samples.amounts(thing) for thing in self.things]
        present = np.sum([each.present for each in amounts], axis=0)
        unmeasured = np.sum([each.row < 0 for each in amounts], axis=0)
        return _ungraded(present >= self.least, present + unmeasured < self.least)


@dataclass(frozen=True)
class Membership:
    """A class is, or is not, one of these."""

    quantity: Quantity
    classes: tuple[str, ...]
    wanted: bool = True

    @property
    def quantities(self) -> list[Quantity]:
        return [self.quantity]

    def judge(self, samples: Samples) -> Verdict:
        codes, labels = samples.rows["label"].factorize()
        classes = {_class_key(name) for name in self.classes}
        numbers = [float(name) for name in self.classes if name.removeprefix("-").replace(".", "", 1).isdecimal()]
        member = np.array([_class_key(label) in classes for label in labels], bool)[codes]
        member |= np.isin(samples.value, numbers) & (samples.rows["state"] == "detected").to_numpy()
        fits = member == self.wanted
        row = samples.best(self.quantity, fits, np.zeros(len(fits)))
        return _ungraded((row >= 0) & fits[row], (row >= 0) & ~fits[row])


def _class_key(name: str) -> str:
    return " ".join(folded(name).replace("_", " ").split())


@dataclass(frozen=True)
class Joined:
    """`and` takes the smallest margin of its parts, and `or` the largest."""

    parts: tuple["Rule", ...]
    every: bool

    @property
    def quantities(self) -> list[Quantity]:
        return [quantity for part in self.parts for quantity in part.quantities]

    def judge(self, samples: Samples) -> Verdict:
        verdicts = [part.judge(samples) for part in self.parts]
        graded = any(verdict.graded for verdict in verdicts)
        yeses, noes = [verdict.yes for verdict in verdicts], [verdict.no for verdict in verdicts]
        lows, highs = [verdict.low for verdict in verdicts], [verdict.high for verdict in verdicts]
        if not self.every:
            return Verdict(
                np.any(yeses, 0), np.all(noes, 0), reduce(np.maximum, lows), reduce(np.maximum, highs), graded
            )
        for at, verdict in enumerate(verdicts):
            if graded and not verdict.graded:  # A condition that is met does not cap how far past the threshold we are.
                lows[at], highs[at] = np.where(verdict.yes, np.inf, -1.0), np.where(verdict.no, -1.0, np.inf)
        return Verdict(np.all(yeses, 0), np.any(noes, 0), reduce(np.minimum, lows), reduce(np.minimum, highs), graded)


@dataclass(frozen=True)
class Negation:
    part: "Rule"

    @property
    def quantities(self) -> list[Quantity]:
        return self.part.quantities

    def judge(self, samples: Samples) -> Verdict:
        verdict = self.part.judge(samples)
        return Verdict(verdict.no, verdict.yes, -verdict.high, -verdict.low, verdict.graded)


Rule: TypeAlias = Comparison | Presence | Membership | Joined | Negation


def comparisons(rule: Rule) -> list[Comparison]:
    """Every comparison in a rule."""
    if isinstance(rule, Joined):
        return [found for part in rule.parts for found in comparisons(part)]
    if isinstance(rule, Negation):
        return comparisons(rule.part)
    return [rule] if isinstance(rule, Comparison) else []
