"""A replay over an area, whose answers are the cells of a truth raster."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from wherenext.concepts.area import AreaPool
from wherenext.concepts.grid import Grid, sample
from wherenext.concepts.layout import Layout, lay_out
from wherenext.concepts.legends import NLCD
from wherenext.core.arrays import Floats, Ints
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.layers import Area
from wherenext.core.measurements import RESULT, measurements_of
from wherenext.core.names import key
from wherenext.core.results import Results
from wherenext.core.settings import Settings
from wherenext.core.target import FIND, Target, parse_target
from wherenext.core.workers import map_chunks
from wherenext.loop.areas import open_area
from wherenext.loop.setup import Expectations, area_entry, with_expectations
from wherenext.loop.state import State, results_of
from wherenext.readers.fingerprints import fingerprint
from wherenext.readers.rasters import Raster, vrt_members
from wherenext.readers.tables import Source
from wherenext.replay.case import Case, recorded


@dataclass(frozen=True)
class Truth:
    """A raster of results in the target's unit, or of class codes."""

    raster: Raster
    target: Target

    @cached_property
    def _grid(self) -> Grid:
        return Grid.of(self.raster)

    def values(self, layout: Layout, index: Ints) -> Floats:
        values = sample(self.raster, self._grid, layout.places(index))
        distinct, rows = np.unique(values, return_inverse=True)
        if np.array_equal(distinct.astype(np.float32), distinct, equal_nan=True) and (distinct % 1 > 0).any():
            # A stored 4.1 widens to 4.0999999, which must not cross a threshold of 4.1.
            return np.asarray(distinct.astype(np.float32).astype(str).astype(float)[rows])
        return values

    def judge(self, values: Floats) -> pd.DataFrame:
        """The verdict on each value. NLCD's codes also answer to the names of their classes and families."""
        distinct, rows = np.unique(values, return_inverse=True)
        said = key(self.target.text)
        names = {code: name if key(name) in said else family for code, (name, family) in NLCD.items()}
        measured = measurements_of(
            len(distinct),
            site_id=np.arange(len(distinct)).astype(str),
            analyte=RESULT,
            plain=True,
            value=distinct,
            unit=self.target.quantities[0].unit,
            label=pd.Series(distinct).map(names).fillna(""),
        )
        return self.target.judge(measured).iloc[rows]


@dataclass(frozen=True)
class RasterAnswers:
    """Follows the `Answers` protocol."""

    pool: AreaPool
    truth: Truth
    finds: Ints

    @property
    def base_rate(self) -> float:
        return len(self.finds) / len(self.pool)

    def at(self, index: Ints) -> Results:
        judged = self.truth.judge(self.truth.values(self.pool.layout, index))
        return results_of(self.pool.take(index), judged, np.ones(len(index), bool))

    def draw(self, seed: int, count: int) -> Ints:
        return self.pool.random_index(count, seed)


def raster_case(settings: Settings, data: str, history: Source | None, expect: Expectations | None) -> Case:
    """A case over `settings.area`. Cells of it for which the raster has no answer take no part."""
    assert settings.area is not None
    source, target = Area.parse(data), parse_target(settings.target)
    truth = Truth(Raster(source.path, source.crs), target)
    _check(truth, settings)
    layout = lay_out(settings.area)
    surveys = list(map_chunks(_survey, (layout, truth), layout.tiles, "Reading the answers"))
    layout = replace(layout, tiles={tile: bits for tile, (bits, _) in zip(layout.tiles, surveys, strict=True) if bits})
    if not layout.tiles:
        raise WherenextError(f"{source.file_name} has no data in the area. Check that both cover the same place.")
    finds, sites = np.concatenate([found for _, found in surveys]), sum(map(layout.count, layout.tiles))
    if len(finds) in (0, sites):
        raise WherenextError(
            f"{'All' if len(finds) else 'None'} of the {counted(sites, 'cell')} of {source.file_name} meet the target "
            f"'{target}', so every strategy would do alike. Check its threshold. For class codes, write a target like "
            "'cover in (90, 95)'."
        )
    pool, settings = open_area(settings, layout)
    answers = RasterAnswers(pool, truth, finds)
    earlier = answers.at(finds[:0])
    if history is not None:
        earlier = recorded(State.of([area_entry("create", pool, settings)]), history, history=True).results
    return Case(pool, answers, with_expectations(settings, pool, expect), earlier)


def _check(truth: Truth, settings: Settings) -> None:
    file = truth.raster.file.resolve()
    if len(truth.raster.bands) > 1 or len(truth.target.names) > 1:
        raise WherenextError(
            f"A truth raster has one band, and its target names one thing. {file.name} has "
            f"{counted(len(truth.raster.bands), 'band')}, and the target names {listed(truth.target.names)}."
        )
    own = fingerprint(file)
    for layer in settings.layers:
        members = map(Path.resolve, vrt_members(Path(layer.path)))
        if settings.fingerprints[layer.path].endswith(own) or file in members:
            raise WherenextError(f"The layer {layer.file_name} is the truth raster, which gives the answers away.")


def _survey(shared: tuple[Layout, Truth], tile: int) -> tuple[bytes, Ints]:
    """A tile's bits without the cells that have no answer, and its finds."""
    layout, truth = shared
    index = layout.cells(tile)
    values = truth.values(layout, index)
    known = np.isfinite(values)
    distinct, rows = np.unique(values[known], return_inverse=True)
    find = (truth.judge(distinct)["outcome"] == FIND).to_numpy(bool)[rows]
    return layout.keeping(tile, known), index[known][find]
