"""What the user expects of a concept before any result, stated in plain words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from wherenext.core.errors import WherenextError, listed
from wherenext.core.names import key, words
from wherenext.core.sites import Concept

_NEAR = {"near": -1, "nearer": -1, "close": -1, "closer": -1, "far": 1, "farther": 1, "further": 1}
_DIRECTIONS = {
    **_NEAR,
    **dict.fromkeys(("low", "lower", "less", "fewer", "smaller", "shallow", "shallower"), -1),
    **dict.fromkeys(("high", "higher", "more", "larger", "greater", "deep", "deeper"), 1),
    "neither": 0,
}
_FILLERS = {"to", "from", "a", "an", "the", "is", "are", "of", "worse", "better", "means", "finds"}


def parse_expectations(stated: str | Iterable[str] | Mapping[str, str], concepts: Sequence[Concept]) -> dict[str, int]:
    """The direction in which each named concept is expected to hold more finds.

    >>> concepts = [Concept("dist_airport_km", source_distance_unit_m=1000), Concept("depth_ft")]
    >>> parse_expectations(["nearer to airports is worse", "depth_ft=lower"], concepts)
    {'dist_airport_km': -1, 'depth_ft': -1}
    """
    if isinstance(stated, Mapping):
        stated = [f"{name}={direction}" for name, direction in stated.items()]
    return dict(_parse(text, concepts) for text in ([stated] if isinstance(stated, str) else stated))


def _parse(text: str, concepts: Sequence[Concept]) -> tuple[str, int]:
    name, equals, rest = text.rpartition("=")
    said = words(rest)
    direction = next((word for word in said if word in _DIRECTIONS), None)
    if direction is None or {"not", "no", "never"} & set(said):
        raise WherenextError(
            f"The expectation '{text}' has no plain direction. Write 'nearer to airports is worse', "
            "or CONCEPT=lower or CONCEPT=higher for the values that should hold more finds."
        )
    said.remove(direction)
    subject = words(name) if equals else [word for word in said if word not in _FILLERS]
    numeric = [concept for concept in concepts if not concept.classes]
    matches = [concept for concept in numeric if key(concept.name) == "".join(subject)]
    if not matches and subject:
        matches = [concept for concept in numeric if _stems(subject) <= _stems(words(concept.name))]
        if direction in _NEAR:
            matches = [concept for concept in matches if concept.source_distance_unit_m]
    if len(matches) != 1:
        problem = "fits several concepts" if matches else "names no concept that it could apply to"
        names = listed((concept.name for concept in matches or numeric), 20) or "there are none"
        raise WherenextError(f"The expectation '{text}' {problem}. Write CONCEPT=lower or CONCEPT=higher: {names}.")
    return matches[0].name, _DIRECTIONS[direction] * (-1 if "better" in said else 1)


def _stems(names: list[str]) -> set[str]:
    return {name.removesuffix("s").removesuffix("ie").removesuffix("y") for name in names}


def expecting(concepts: Sequence[Concept], expect: Mapping[str, int]) -> tuple[Concept, ...]:
    """The concepts, with the user's expectations in place of their own.

    A user who singles out some kinds of source expects nothing of the distances to the others.
    """
    sources = [concept.name for concept in concepts if concept.source_distance_unit_m]
    expect = {**dict.fromkeys(sources if any(expect.get(name, 0) < 0 for name in sources) else (), 0), **expect}
    return tuple(replace(concept, expectation=expect.get(concept.name, concept.expectation)) for concept in concepts)
