"""The one root error, and the wording that messages share."""

from collections.abc import Iterable
from importlib.util import find_spec


class WherenextError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""


class MissingExtraError(WherenextError):
    """A feature needs an extra that is not installed."""


def require_extra(extra: str, feature: str, *modules: str) -> None:
    """Refuse in one line unless all of `modules` can be imported."""
    if any(find_spec(module) is None for module in modules):
        raise MissingExtraError(
            f"{feature} needs the '{extra}' extra. In the wherenext folder, run: pip install \".[{extra}]\""
        )


def listed(items: Iterable[object], most: int = 8) -> str:
    """Name the first few items and count the rest.

    >>> listed(range(2, 7), most=3)
    '2, 3, 4 and 2 more'
    """
    every = list(items)
    shown = ", ".join(str(item) for item in every[:most])
    return f"{shown} and {len(every) - most:,} more" if len(every) > most else shown


def counted(count: float, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "site"), counted(1200, "site")
    ('1 site', '1,200 sites')
    """
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"
