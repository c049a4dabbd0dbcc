"""A task's sites as the learner sees them. The encoder is frozen, so each region is read and encoded once."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.core.progress import track
from wherenext.core.sites import Sites
from wherenext.strategies.owl.channels import scale
from wherenext.strategies.owl.encoder import gram_schmidt
from wherenext.strategies.owl.labels import by_cell, footprint, water_classes
from wherenext.strategies.owl.settings import ENCODING, Settings
from wherenext.strategies.owl.space import ConceptSpace, dated_channels, read_patch
from wherenext.strategies.owl.tensors import Tensors, repeatable, to_bytes
from wherenext.strategies.protocol import Task

CACHE_BYTES = 256 * 2**20
"""For encoded patches, and again for encoded columns. Past it, further regions are encoded each time."""
MOST_PATCHES = 20_000
"""In one call. Reading more would take hours."""
_BATCH_BYTES = 8 * 2**20
_log = logging.getLogger("wherenext")
Saved = tuple[dict[str, Any], Tensors]
"""A concept space's facts and weights."""


class Cache:
    """Encodings by key. When full it keeps what it has: a pool is scanned in a cycle, which defeats evicting."""

    def __init__(self) -> None:
        self.held: dict[bytes, Tensors] = {}

    def add(self, key: bytes, encoding: Tensors) -> None:
        if (len(self.held) + 1) * sum(part.nbytes for part in encoding.values()) <= CACHE_BYTES:
            self.held[key] = encoding

    def fetch(self, keys: Floats, encode: Callable[[list[int]], list[Tensors]]) -> Tensors:
        """The encodings for the rows of `keys`, stacked. `encode` gets the rows that are not held."""
        names = [row.tobytes() for row in keys]
        found = {row: self.held[name] for row, name in enumerate(names) if name in self.held}
        if missing := [row for row in range(len(names)) if row not in found]:
            with repeatable(), torch.no_grad():
                found |= dict(zip(missing, encode(missing), strict=True))
            for row in missing:
                self.add(names[row], found[row])
        return {part: torch.stack([found[row][part] for row in range(len(names))]) for part in found[0]}


class Regions:
    """Gives each site's concept groups, its `expected` lean, and the `footprint` that its label spreads over."""

    def __init__(self, space: ConceptSpace, task: Task, settings: Settings) -> None:
        self.space, self.concepts, self.patches, self.settings = space, task.concepts, task.patches, settings
        self.masked = _masked(task, settings)
        self.values, self.maps = Cache(), Cache()
        self.layers = dated_channels(task.patches, settings.frames) if task.patches and space.layers else ()
        self.water = water_classes(self.layers, settings.water)
        self._report_absent()
        self._one_pass = int(np.clip(2048 // max(1, len(space.columns)), 1, 64))
        self._first = task.sample[:1]

    @cached_property
    def example(self) -> Tensors:
        return self.encode(self._first)

    @cached_property
    def batch(self) -> int:
        return max(1, _BATCH_BYTES // sum(part.nbytes for part in self.example.values()))

    def encode(self, sites: Sites) -> Tensors:
        """Float32 tensors on the device, with a row for each site. `sites` must be few enough to hold at once."""
        position = np.column_stack([sites.lon, sites.lat]).astype(float)
        keys = np.hstack([position, sites.values])
        parts = self.values.fetch(keys, lambda rows: self._encode_values(sites[np.array(rows)]))
        if self.space.layers:
            parts |= self.maps.fetch(position, lambda rows: [self._encode_patch(*position[row]) for row in rows])
        return {name: part.to(self.settings.device).float() for name, part in parts.items()}

    def batches(self, sites: Sites) -> Iterator[Tensors]:
        if self.space.layers and len(sites) > MOST_PATCHES:
            raise WherenextError(
                f"OWL-GPS reads a patch for each site, so it predicts for at most {MOST_PATCHES:,} at once. To predict "
                "for more, use the option patches=false (the layers' values at each site are still used), or 'auto'."
            )
        starts = range(0, len(sites), self.batch)
        slow = bool(self.space.layers) and len(sites) > len(self.maps.held) + self.batch
        for start in track(starts, "Encoding regions", len(starts)) if slow else starts:
            yield self.encode(sites[start : start + self.batch])

    def prefetch(self, sites: Sites) -> None:
        """Encode these regions now, if they have patches."""
        for _ in self.batches(sites) if self.space.layers else ():
            pass

    def picture(self, lon: float, lat: float) -> tuple[Tensor, Floats]:
        """A region's scaled pixels, (1, concepts, dates, rows, columns), and its label's footprint by cell."""
        settings = self.settings
        if self.patches is None:
            raw: Floats = np.zeros((0, settings.frames, settings.patch_size, settings.patch_size), np.float32)
        else:
            raw = read_patch(self.patches, lon, lat, settings)
        covered = footprint(raw[:, -1], self.water, settings.disc_m / settings.resolution_m)
        scaled = torch.from_numpy(scale(self.space.layers, self.layers, raw[None], self.masked))
        return scaled.to(settings.device), by_cell(covered, settings.grid)

    def orthogonal(self, concepts: Tensor) -> Tensor:
        return gram_schmidt(concepts) if self.settings.orthogonalise else concepts

    def stored(self) -> Tensors:
        """The encoded patches, which are the slow part."""
        if not self.maps.held:
            return {}
        position = np.frombuffer(b"".join(self.maps.held), float).reshape(-1, 2)
        return {"position": torch.tensor(position), **self.maps.fetch(position, lambda rows: [])}

    def take_back(self, stored: Tensors) -> None:
        for row, position in enumerate(stored.get("position", [])):
            self.maps.add(position.numpy().tobytes(), {name: stored[name][row] for name in ("patches", "footprint")})

    def _encode_patch(self, lon: float, lat: float) -> Tensors:
        scaled, covered = self.picture(lon, lat)
        concepts = self.orthogonal(self.space.encode_pictures(scaled))
        return {"patches": concepts[0].half().cpu(), "footprint": torch.from_numpy(covered)}

    def _encode_values(self, sites: Sites) -> list[Tensors]:
        scaled, position = self.space.describe(sites, self.concepts, self.masked)
        expected = torch.from_numpy(self.space.expected(scaled)).float()
        encodings = []
        for start in range(0, len(sites), self._one_pass):
            # Passes of one size round alike, so that a site's encoding does not depend on its company.
            rows = np.minimum(np.arange(start, start + self._one_pass), len(sites) - 1)
            given = (torch.from_numpy(array[rows]).to(self.settings.device) for array in (scaled, position))
            groups = {name: self.orthogonal(c).half().cpu() for name, c in self.space.encode_values(*given).items()}
            for at in range(min(self._one_pass, len(sites) - start)):
                encodings.append({"expected": expected[start + at]} | {n: c[at].clone() for n, c in groups.items()})
        return encodings

    def _report_absent(self) -> None:
        pairs = ((self.space.columns, self.concepts), (self.space.layers, self.layers))
        held = {
            channel.source: (channel.source, channel.member_of is not None)
            in {(concept.name, bool(concept.classes)) for concept in concepts}
            for channels, concepts in pairs
            for channel in channels
        }
        absent = [name for name, present in held.items() if not present]
        if absent and len(absent) == len(held):
            raise WherenextError(
                f"These sites have none of the model's concepts ({listed(absent)}). "
                "Give the same columns and layers, under the same names, or train a model on these."
            )
        if absent:
            _log.warning(f"The model knows concepts that these sites lack. They are masked: {listed(absent)}.")


def _masked(task: Task, settings: Settings) -> frozenset[str]:
    """The concepts hidden for Table 9. A layer is hidden as a column and as a map alike."""
    names = sorted({concept.name for concept in (*task.concepts, *(task.patches.channels if task.patches else ()))})
    order = np.random.default_rng(task.seed).permutation(len(names))
    return frozenset(names[at] for at in order[: round(settings.masked_share * len(names))])


_recent: list[tuple[str, object, Any]] = []


def _remembered(parts: list[Any], patches: object, make: Callable[[], Any]) -> Any:
    """Replays build a strategy for each seed. What does not depend on the seed is kept for the next."""
    key = hashlib.sha256(b"".join(p if isinstance(p, bytes) else repr(p).encode() for p in parts)).hexdigest()
    entry = next((entry for entry in _recent if entry[0] == key and entry[1] == patches), None)
    entry = entry or (key, patches, make())
    _recent[:] = [entry, *(other for other in _recent if other is not entry)][:4]
    return entry[2]


def regions_for(task: Task, settings: Settings, saved: Saved | None) -> Regions:
    """The task's regions, through a `saved` encoder or else through one pretrained now."""
    shape = [getattr(settings, name) for name in (*ENCODING, "device")]

    def pretrain() -> Saved:
        with repeatable():
            made = ConceptSpace.pretrained(task, settings)
        return made.facts, made.weights()

    if not (task.model or settings.encoder):
        # A restored encoder is remembered too, so that `explain` can learn afresh without pretraining again.
        data = [task.concepts, task.sample.xyz.tobytes(), task.sample.values.tobytes(), settings.pretrain_steps]
        remembered = _remembered(shape + data, task.patches, lambda: saved or pretrain())
        saved = saved or remembered
    assert saved is not None
    facts, weights = saved
    view = [settings.orthogonalise, settings.water, settings.disc_m, sorted(_masked(task, settings)), task.concepts]
    parts = [*shape, *view, json.dumps(facts), to_bytes(weights)]
    regions: Regions = _remembered(
        parts, task.patches, lambda: Regions(ConceptSpace(settings, facts, weights), task, settings)
    )
    return regions
