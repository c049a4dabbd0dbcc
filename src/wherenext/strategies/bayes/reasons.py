"""Why the model thinks well of a site: its own terms, put into words."""

import numpy as np
from scipy.spatial import KDTree

from wherenext.core.arrays import Floats
from wherenext.core.ground import in_words, over_ground_m
from wherenext.core.results import Results
from wherenext.core.sites import Concept, Sites
from wherenext.strategies.bayes.features import CROWDING, Features, Inputs
from wherenext.strategies.bayes.process import Process

_WORTH_SAYING = 0.04
"""In levels. It adds one or two points to a chance."""


def effects(process: Process, features: Features, inputs: Inputs, owners: list[int]) -> Floats:
    """How far each concept lifts the level above that of a site typical in it: kernels by sites by concepts."""
    whole = process.predict(inputs, with_variance=False)[0]
    lifts = np.zeros((*whole.shape, len(owners)))
    for column, owner in enumerate(owners):
        own = features.owner == owner
        typical = Inputs(inputs.x * ~own, inputs.place, inputs.prior - inputs.x[:, own] @ features.leaning[own])
        lifts[:, :, column] = whole - process.predict(typical, with_variance=False)[0]
    return lifts


def reasons(
    process: Process, features: Features, concepts: tuple[Concept, ...], results: Results, sites: Sites, inputs: Inputs
) -> list[str]:
    owners = list(dict.fromkeys(features.owner[np.argsort(-process.kernels.relevance.mean(axis=0))].tolist()))
    owners = list(dict.fromkeys([*owners[:24], *features.owner[features.leaning != 0].tolist()]))
    lifts = effects(process, features, inputs, owners).mean(axis=0)
    terms = process.towards(inputs)
    of_place = process.effect(terms.near + terms.far).mean(axis=0)
    unknown = (process.predict(inputs)[1] / process.kernels.variance(inputs)).mean(axis=0) > 0.55
    said = []
    for row, neighbourhood in enumerate(_neighbourhoods(results, sites)):
        parts = [(of_place[row], neighbourhood)] + [
            (lifts[row, at], _concept(features, concepts, owners[at], sites.values[row], inputs.x[row, -1]))
            for at in np.argsort(-lifts[row])[:3]
        ]
        strongest = [words for lift, words in sorted(parts, reverse=True) if lift > _WORTH_SAYING][:3]
        if unknown[row] and len(strongest) < 3:
            strongest.append("little is known of sites like it, so its result will teach much")
        said.append("; ".join(strongest) or "nothing speaks for it strongly, but no open site looks better")
    return said


def _neighbourhoods(results: Results, sites: Sites) -> list[str]:
    if not len(results):
        return [""] * len(sites)
    to_result = KDTree(results.sites.xyz).query(sites.xyz, [min(3, len(results))])[0][:, 0]
    to_find = KDTree(results.sites.xyz[results.find]).query(sites.xyz)[0]
    return [
        f"{in_words(metres)} from a find" if near else "results around it run higher than elsewhere"
        for metres, near in zip(over_ground_m(to_find), to_find <= to_result * 1.5, strict=True)
    ]


def _concept(features: Features, concepts: tuple[Concept, ...], owner: int, values: Floats, crowding: float) -> str:
    if owner == CROWDING:
        return "sites lie close together here" if crowding > 0 else "it lies apart from other sites"
    concept, value = concepts[owner], float(values[owner])
    if np.isnan(value):
        return f"{concept.name} is blank, as at higher results"
    if concept.classes:
        return f"{concept.name} is {concept.classes[int(value)][:60]}"
    below = features.scales[owner].share_below(value)
    share = f"{min(max(below, 1 - below), 0.99):.0%} of sites"
    if concept.source_distance_unit_m:
        distance = in_words(value * concept.source_distance_unit_m)
        return f"{concept.name} is {distance}, {'nearer' if below < 0.5 else 'farther'} than at {share}"
    shown = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{concept.name} is {shown}, {'lower' if below < 0.5 else 'higher'} than at {share}"
