"""Which column of a table plays which role: by the user's word, a known format, or the usual names."""

import hashlib
import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np

from wherenext.core.arrays import Bools
from wherenext.core.errors import WherenextError, listed
from wherenext.core.headings import is_element, split_unit
from wherenext.core.names import key
from wherenext.core.target import Target
from wherenext.readers.lab.cells import Cells
from wherenext.readers.lab.options import ReadOptions
from wherenext.readers.tables import Table


class NoResults(WherenextError):
    """This table holds nothing for the target, though another in the same file may."""


class NotResults(NoResults):
    """This is not a table of results at all."""


@dataclass(frozen=True)
class Format:
    """A published format. formats.toml explains the fields."""

    name: str = ""
    when: list[str] = field(default_factory=list)
    when_ending: list[str] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)
    codes: dict[str, str] = field(default_factory=dict)
    limit: str = ""
    dates: str = ""
    site_parts: list[str] = field(default_factory=list)
    sample_parts: list[str] = field(default_factory=list)

    def fits(self, header: tuple[str, ...]) -> bool:
        if self.when_ending:
            return any(name.upper().endswith(tuple(self.when_ending)) for name in header)
        return set(map(key, self.when)) <= set(map(key, header))


@dataclass
class Layout:
    table: Table
    format: Format
    roles: dict[str, list[str]]
    """The columns that may play each role, best first."""
    options: ReadOptions

    def column(self, role: str) -> str | None:
        return next(iter(self.roles[role]), None)

    def cells(self, role: str) -> Cells:
        return Cells.of(self.table, self.column(role))

    def saying(self, role: str, words: Collection[str]) -> Bools:
        """Which rows have one of these words, in any column with this role."""
        said = np.zeros(len(self.table.frame), bool)
        for column in self.roles[role]:
            said |= Cells.of(self.table, column).each(lambda text: text.lower() in words)
        return said

    def unassigned(self) -> list[str]:
        """The columns with no role that are not concepts either."""
        taken = {column for columns in self.roles.values() for column in columns}
        concepts = set(map(key, self.options.concepts))
        return [column for column in self.table.header if column not in taken and key(column) not in concepts]


def lay_out(table: Table, target: Target, options: ReadOptions) -> Layout:
    usual, formats = _catalogue()
    form = next((each for each in formats if each.fits(table.header)), Format())
    by_key = {key(column): column for column in reversed(table.header)}
    concepts = set(map(key, options.concepts))
    ranked: dict[str, list[tuple[bool, int, str]]] = {role: [] for role in usual}
    for column in table.header:
        for role, rank in usual_roles(column):
            # The target `level > 3` makes an analyte of a column that would otherwise hold any analyte's values.
            if key(column) not in concepts and (role == "value" or not target.reading(column)):
                ranked[role].append((column in table.empty_columns, rank, column))
    roles = {
        role: [column for *_, column in sorted(found, key=lambda each: each[:2])] for role, found in ranked.items()
    }
    for role, names in form.columns.items():
        named = [by_key[key(name)] for name in names if key(name) in by_key]
        roles[role] = sorted(named, key=lambda column: column in table.empty_columns) or (roles[role] if names else [])
    for role, name in options.columns.items():
        if role not in roles:
            raise WherenextError(
                f"--column takes ROLE=NAME, and '{role}' is not a role. The roles: {listed(roles, 30)}."
            )
        column = name if name in table.header else by_key.get(key(name), "")
        if name and not column:
            raise NoResults(f"{table.name} has no column '{name}'. Its columns: {listed(table.header, 30)}.")
        roles = {other: [each for each in columns if each != column] for other, columns in roles.items()}
        roles[role] = [column] if column else []
    return Layout(table, form, roles, options)


@lru_cache(maxsize=1 << 15)
def usual_roles(column: str) -> tuple[tuple[str, int], ...]:
    """The roles that a column of this name usually plays, each with the rank of the name (0 is best).

    >>> usual_roles("Sample Type (R, B, D)"), usual_roles("MDL (ng/L)")
    ((('sample_type', 0),), (('detection_limit', 0),))
    """
    if is_element(*split_unit(column)):
        return ()
    name = key(split_unit(re.sub(r"\s*[(\[].*", "", column[:200]) or column)[0]) or column.strip()
    if name in ("<", "<>", "</>", "</=/>"):
        return (("qualifier", 0),)
    name = name + "no" if column.rstrip().endswith("#") else name
    matches = (
        (role, next((rank for rank, pattern in enumerate(patterns) if pattern.fullmatch(name)), -1))
        for role, patterns in _catalogue()[0].items()
    )
    return tuple((role, rank) for role, rank in matches if rank >= 0)


def signature(table: Table, target: Target) -> str:
    """What two files from the same source share, though their rows and their other analytes differ."""
    telling = sorted({key(name) for name in table.header if usual_roles(name) or target.names_column(name)})
    return hashlib.sha256(" ".join(telling).encode()).hexdigest()[:16]


def resembled_roles(column: str) -> list[str]:
    """The roles that a column's name hints at, likeliest first.

    >>> resembled_roles("Less Than Reporting Level"), resembled_roles("Detected in blank?")
    (['censored', 'reporting_limit'], [])
    """
    name, resembling = key(split_unit(column)[0]), _written()["resembling"]
    if re.search(resembling["never"], name):
        return []
    return [role for role, pattern in resembling["roles"].items() if re.search(pattern, name)]


@cache
def _written() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("formats.toml").read_text("utf-8"))


@cache
def _catalogue() -> tuple[dict[str, list[re.Pattern[str]]], list[Format]]:
    data = _written()
    usual = {role: [re.compile(pattern) for pattern in patterns] for role, patterns in data["usual"].items()}
    return usual, [Format(**fields) for fields in data["formats"]]
