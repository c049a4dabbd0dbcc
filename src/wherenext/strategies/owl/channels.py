"""Raw concepts made fit for a network: numbers become normal scores, and each common class a channel of its own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from wherenext.core.arrays import Floats
from wherenext.core.sites import Concept

MOST_CLASSES = 16
_LEVELS = ndtr(np.linspace(-3.5, 3.5, 57))


@dataclass(frozen=True)
class Channel:
    """One of the paper's concepts. It finds its source by name, so that a model carries over to other data."""

    source: str
    member_of: str | None
    knots: list[float]
    scores: list[float]
    expectation: int = 0

    @property
    def name(self) -> str:
        return self.source if self.member_of is None else f"{self.source} = {self.member_of}"


def fit_channels(concepts: Sequence[Concept], values: Floats, least_share: float = 0.0) -> list[Channel]:
    """Channels for `values`, which has the concepts on its second axis. Classes below `least_share` get none."""
    channels = []
    for position, concept in enumerate(concepts):
        known = values[:, position].ravel()
        known = np.sort(known[np.isfinite(known)]).astype(float)
        if not len(known):
            continue
        if concept.classes:
            shares = np.bincount(known.astype(int)) / len(known)
            for code in np.argsort(-shares, kind="stable")[:MOST_CLASSES]:
                if (share := float(shares[code])) > least_share:
                    channels.append(Channel(concept.name, concept.classes[code], [0, 1], [-2 * share, 2 - 2 * share]))
        else:
            knots = np.unique(known[(_LEVELS * len(known)).astype(int)])
            scores = ndtri((known.searchsorted(knots) + known.searchsorted(knots, "right")) / (2 * len(known)))
            scores -= np.interp(known, knots, scores).mean()
            channels.append(Channel(concept.name, None, knots.tolist(), scores.tolist(), concept.expectation))
    return channels


def scale(
    channels: Sequence[Channel], concepts: Sequence[Concept], values: Floats, masked: Collection[str] = ()
) -> Floats:
    """`values` with channels in place of concepts on its second axis. Gaps and absent or masked concepts are NaN."""
    scaled = np.full((len(values), len(channels), *values.shape[2:]), np.nan, np.float32)
    positions = {concept.name: position for position, concept in enumerate(concepts) if concept.name not in masked}
    for column, channel in enumerate(channels):
        if channel.source not in positions:
            continue
        raw, classes = values[:, positions[channel.source]], concepts[positions[channel.source]].classes
        if bool(classes) != (channel.member_of is not None):
            continue
        if channel.member_of is not None:
            code = classes.index(channel.member_of) if channel.member_of in classes else -1
            raw = np.where(np.isnan(raw), np.nan, raw == code)
        scaled[:, column] = np.where(np.isnan(raw), np.nan, np.interp(raw, channel.knots, channel.scores))
    return scaled
