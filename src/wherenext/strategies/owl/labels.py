"""From one result at a point to labels for the cells of its region (appendix N).

A label is a pair for each cell: the weight of its pixels that are finds, and of those that are misses. Ignored pixels
count in neither. The loss is linear in these, so it equals the loss over pixels with each cell's prediction repeated.
"""

from collections.abc import Sequence

import numpy as np

from wherenext.core.arrays import Bools, Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.core.results import Results
from wherenext.core.sites import Concept


def point_labels(results: Results, graded: bool) -> Floats:
    """1 for a find and 0 for a miss or, if `graded`, r / (1 + r) for a result r times the threshold.

    A graded label tells a near miss from a clean site, and is a half at the threshold. Presence, whose margin is
    exactly 1, has no grades.
    """
    if not graded:
        return results.find.astype(float)
    margin = np.where(np.isfinite(results.high), (np.maximum(results.low, -1) + results.high) / 2, results.low)
    times = np.clip(1 + margin, 0, 1e6)
    return np.asarray(np.where(np.isnan(times) | (results.high == 1) & results.find, results.find, times / (1 + times)))


def water_classes(channels: Sequence[Concept], name: str | None) -> list[tuple[int, int]]:
    """The channel and code of each class with that name, or by default named 'water' or 'open water'."""
    wanted = {name.casefold()} if name else {"water", "open water"}
    every = [(at, code, text) for at, channel in enumerate(channels) for code, text in enumerate(channel.classes)]
    found = [(at, code) for at, code, text in every if text.casefold().replace("_", " ") in wanted or text == name]
    if name and not found:
        held = f"Their classes are {listed(text for *_, text in every)}." if every else "Add a classes layer."
        raise WherenextError(f"The option water={name} names no class of the layers. {held}")
    return found


def footprint(patch: Floats, water: Sequence[tuple[int, int]], disc_pixels: float) -> Bools:
    """The pixels that take the centre's label: the patch's water or, if it has none, a disc. Always the centre."""
    offset = np.arange(patch.shape[-1]) - (patch.shape[-1] - 1) / 2
    from_centre = np.hypot(offset[:, None], offset)
    wet = np.zeros(from_centre.shape, bool)
    for channel, code in water:
        wet |= patch[channel] == code
    return np.asarray((from_centre < 1) | (wet if wet.any() else from_centre <= disc_pixels))


def by_cell(pixels: Floats | Bools, grid: int) -> Floats:
    """The mean of a square picture over each cell, row by row."""
    side = pixels.shape[-1] // grid
    return np.asarray(pixels.reshape(grid, side, grid, side).mean(axis=(1, 3), dtype=np.float32).ravel())


def spread_label(label: float, weights: Floats) -> Floats:
    """A pseudo-label: `label` on every cell, by its share of the footprint."""
    return np.asarray(np.outer(weights / weights.sum(), [label, 1 - label]), np.float32)


def dense_label(truth: Floats, grid: int) -> Floats:
    """A label from a picture of 1 (find), 0 (miss) and NaN (unknown)."""
    pairs = np.stack([by_cell(truth == 1, grid), by_cell(truth == 0, grid)], axis=1)
    return np.asarray(pairs / max(pairs.sum(), 1e-12), np.float32)
