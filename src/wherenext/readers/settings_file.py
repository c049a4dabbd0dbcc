"""A TOML file of settings, for where flags would be many."""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from wherenext.core.errors import WherenextError
from wherenext.core.layers import Area, GeoFile, Layer, Mask
from wherenext.core.settings import Travel

_PATHS = ("sites", "history", "model", "ids", "overview", "travel_times")
_GEOFILES: Mapping[str, type[GeoFile]] = {"layers": Layer, "only": Mask, "avoid": Mask}
_PLAIN = ("target", "budget", "cell", "crs", "spacing", "strategy", "seed", "options", "expect", "concepts", "ignore",
          "categorical", "id_column", "cost", "sheet", "unit", "medium", "columns", "dates", "grid", "backups",
          "random_share", *Travel.model_fields)  # fmt: skip
_NAMES = (*_PATHS, "area", *_GEOFILES, *_PLAIN)
_AS_FLAGS = {"layer": "layers", "option": "options", "concept": "concepts", "column": "columns"}


def read_settings(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The arguments of `Campaign.create` that a TOML file holds. Its paths are taken from its own folder."""
    file = Path(path).expanduser()
    try:
        written = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise WherenextError(f"{file} cannot be read ({error.strerror}). Check its name and folder.") from None
    except (ValueError, RecursionError) as error:
        raise WherenextError(
            f"{file.name} is not TOML in UTF-8 ({error}). Put text in quotes, and a Windows path in single ones."
        ) from None
    try:
        settings = {_name(name): value for name, value in written.items()}
        if len(settings) < len(written):
            raise WherenextError("One setting is given under two spellings. Keep one.")
        return {name: _value(name, value, file.absolute().parent) for name, value in settings.items()}
    except WherenextError as error:
        raise WherenextError(f"{file.name}: {error}") from None


def _name(written: str) -> str:
    name = written.lower().replace("-", "_")
    name = _AS_FLAGS.get(name, name)
    if name not in _NAMES:
        close = get_close_matches(name, _NAMES, 1)
        advice = f"Did you mean {close[0]}?" if close else f"The settings: {', '.join(_NAMES)}."
        raise WherenextError(f"There is no setting '{written}'. {advice}")
    return name


def _value(name: str, value: Any, folder: Path) -> Any:
    def beside(path: str) -> str:
        return path if "://" in path else str(folder / Path(path).expanduser())

    if name in _PATHS:
        if not isinstance(value, str):
            raise WherenextError(f"{name} must be a path, in quotes.")
        return Path(beside(value))
    if name == "area":
        return Area.parse(value).with_paths(beside)
    if name in _GEOFILES:
        return [each.with_paths(beside) for each in _GEOFILES[name].parse_all(value)]
    if name == "strategy" and (not isinstance(value, str) or ":" in value):
        raise WherenextError("strategy must be a built-in name. Code of your own is named only with --strategy.")
    return value
