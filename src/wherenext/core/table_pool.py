"""A pool whose sites are the rows of a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.arrays import Floats, Ints
from wherenext.core.ground import to_xyz
from wherenext.core.sites import ELSEWHERE, Concept, Sites

CHUNK_SITES = 65_536
SNAP_M = 100.0
"""A position this near to a site is taken to mean that site."""


@dataclass(frozen=True)
class TablePool:
    """Follows the `Pool` protocol."""

    site_ids: pd.Index
    sites: Sites
    concepts: tuple[Concept, ...]

    @staticmethod
    def of(ids: Sequence[str], lon: Floats, lat: Floats, values: Floats, concepts: Sequence[Concept]) -> "TablePool":
        """A pool in which every site costs 1."""
        sites = Sites(np.arange(len(ids)), lon, lat, values, np.ones(len(ids)))
        return TablePool(pd.Index(ids, dtype="str"), sites, tuple(concepts))

    @staticmethod
    def empty(concepts: Sequence[Concept]) -> "TablePool":
        return TablePool.of([], np.empty(0), np.empty(0), np.empty((0, len(concepts))), concepts)

    @property
    def chunk_count(self) -> int:
        return -(-len(self) // CHUNK_SITES)

    def __len__(self) -> int:
        return len(self.site_ids)

    def chunk(self, number: int) -> Sites:
        return self.sites if self.chunk_count == 1 else self.sites[number * CHUNK_SITES : (number + 1) * CHUNK_SITES]

    def take(self, index: Ints) -> Sites:
        return self.sites[index]

    def sample(self, count: int) -> Sites:
        if count >= len(self):
            return self.sites
        return self.sites[np.sort(np.random.default_rng(0).choice(len(self), count, replace=False))]

    def ids(self, index: Ints) -> list[str]:
        return list(self.site_ids[index].tolist())

    def index_of(self, ids: Sequence[str]) -> Ints:
        # Hashing a million ids to look up a hundred costs more than one pass over them.
        asked = pd.Index(ids, dtype=self.site_ids.dtype)
        held = np.flatnonzero(self.site_ids.isin(asked))
        return np.asarray(np.append(held, ELSEWHERE)[self.site_ids[held].get_indexer(asked)])

    def index_at(self, lon: Floats, lat: Floats) -> Ints:
        index = np.full(len(lon), ELSEWHERE)
        known = ~np.isnan(lon + lat)
        metres, nearest = self._tree.query(to_xyz(lon[known], lat[known]))
        index[known] = np.where(metres <= SNAP_M, nearest, ELSEWHERE)
        return index

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.sites.xyz, balanced_tree=False)

    def with_concepts(
        self, kept: Sequence[int], added: Sequence[Concept] = (), values: Floats | None = None
    ) -> "TablePool":
        """The same sites with only the `kept` concepts, and then the `added` ones with their `values`."""
        old = self.sites
        table = old.values[:, list(kept)] if len(kept) < len(self.concepts) else old.values
        table = table if values is None else np.hstack([table, values])
        concepts = (*(self.concepts[position] for position in kept), *added)
        return TablePool(self.site_ids, Sites(old.index, old.lon, old.lat, table, old.cost), concepts)

    def with_sites(self, ids: Sequence[str], sites: Sites) -> "TablePool":
        """The same pool with more sites at its end."""
        joined = Sites.join([self.sites, sites])
        return TablePool.of([*self.site_ids, *ids], joined.lon, joined.lat, joined.values, self.concepts)


def concept_table(concepts: Sequence[Concept], values: Floats) -> pd.DataFrame:
    """Values under their concepts' names, with each class by its name."""
    columns = {
        concept.name: pd.Categorical.from_codes(np.nan_to_num(column, nan=-1).astype(int), concept.classes)
        if concept.classes
        else column
        for concept, column in zip(concepts, values.T, strict=True)
    }
    return pd.DataFrame(columns, index=pd.RangeIndex(len(values)))
