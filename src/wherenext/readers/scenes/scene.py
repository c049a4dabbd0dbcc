"""An annotated scene, and the count of labels that could not be used as they stood."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import counted, listed
from wherenext.core.grid import Grid
from wherenext.core.names import key


@dataclass(frozen=True)
class Scene:
    image: Path
    categories: tuple[str, ...]
    """Each object's category."""
    centres: Floats
    """The centre of each object's box: across and down, as shares of the picture."""

    def counts(self, grid: Grid, categories: Sequence[str]) -> Ints:
        """How many objects of each category have their centre in each cell: categories by rows by columns."""
        numbers = {key(name): at for at, name in enumerate(categories)}
        spellings = {name: numbers.get(key(name), -1) for name in set(self.categories)}
        kind = np.array([spellings[name] for name in self.categories], int)
        column, row = np.minimum(self.centres * grid[::-1], np.array(grid[::-1]) - 1).astype(int).T
        counts = np.zeros((len(categories) + 1, *grid), int)
        np.add.at(counts, (kind, row, column), 1)
        return counts[:-1]


def category_name(text: object) -> str:
    """A category as a target spells it.

    >>> category_name("Small Car"), category_name("Hut/Tent")
    ('small-car', 'hut-tent')
    """
    name = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", str(text)).casefold()).strip("-")
    return name if name[:1].isalpha() else f"class-{name}"


class Tally:
    """What was clipped or skipped, and where."""

    def __init__(self) -> None:
        self.places: dict[tuple[str, str], list[str]] = defaultdict(list)

    def note(self, noun: str, fate: str, where: str) -> None:
        self.places[noun, fate].append(where)

    def report(self) -> None:
        for (noun, fate), places in self.places.items():
            logging.getLogger("wherenext").warning(f"{counted(len(places), noun)} {fate}: {listed(places, 3)}.")


class Labels:
    """The labels of one picture, gathered one by one."""

    def __init__(self, image: Path, size: tuple[float, float], tally: Tally) -> None:
        self.image, self.size, self.tally = image, size, tally
        self.categories: list[str] = []
        self.centres: list[tuple[float, float]] = []

    def add(self, category: str, corners: Any, where: str) -> None:
        """Take a box by the x and y of two opposite corners, of its four corners, or of every point of an outline."""
        try:
            numbers = [float(number) for number in corners]
        except (TypeError, ValueError, OverflowError):
            numbers = []
        if len(numbers) < 4 or len(numbers) % 2 or not np.isfinite(sum(numbers)):
            return self.skip(where)
        across, down = ([number / side for number in numbers[at::2]] for at, side in enumerate(self.size))
        low, high = (min(across), min(down)), (max(across), max(down))
        if min(high) < 0 or max(low) > 1:
            return self.tally.note("label", "skipped, as outside the picture", where)
        if min(low) < -1e-3 or max(high) > 1 + 1e-3:
            self.tally.note("label", "clipped to the picture", where)
        sides = (across, down) if len(numbers) <= 8 else tuple(zip(low, high, strict=True))
        x, y = (sum(min(max(share, 0), 1) for share in side) / len(side) for side in sides)
        self.categories.append(category)
        return self.centres.append((x, y))

    def skip(self, where: str) -> None:
        self.tally.note("label", "skipped, as no box can be read there", where)

    def scene(self) -> Scene:
        return Scene(self.image, tuple(self.categories), np.array(self.centres, float).reshape(-1, 2))
