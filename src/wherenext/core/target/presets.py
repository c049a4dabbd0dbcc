"""Named targets, kept as data."""

import os
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from wherenext.core.errors import WherenextError
from wherenext.core.names import key

BUILT_IN = Path(__file__).with_name("presets.toml")
VARIABLE = "WHERENEXT_PRESETS"
"""Names a file of the user's own presets, which add to the built-in ones or replace them."""


@dataclass(frozen=True)
class Preset:
    name: str
    target: str
    about: str = ""
    date: str = ""
    source: str = ""


def presets() -> dict[str, Preset]:
    """Every preset, by name."""
    found = {}
    for path in (BUILT_IN, *([Path(os.environ[VARIABLE])] if os.environ.get(VARIABLE) else [])):
        try:
            for name, fields in tomllib.loads(path.read_text("utf-8-sig")).items():
                found[name] = Preset(name, **{field: " ".join(str(text).split()) for field, text in fields.items()})
        except (OSError, ValueError, TypeError, AttributeError) as error:
            raise WherenextError(
                f"The presets in {path} cannot be read ({error}). Each is a [name] with a target, and may have about, "
                f"date and source. {BUILT_IN} shows how."
            ) from error
    return found


def preset_named(text: str) -> Preset | None:
    """The preset with this name. A near miss is refused, or it would be taken for something to find the presence of."""
    if not text.replace("-", "").replace("_", "").isalnum():
        return None
    by_key = {key(name): preset for name, preset in presets().items()}
    if key(text) in by_key:
        return by_key[key(text)]
    close = get_close_matches(key(text), by_key, cutoff=0.65)
    if close and not text.isalnum() and (text.lower().startswith(("us-", "us_", "who-", "epa-")) or "hazard" in text):
        raise WherenextError(
            f"There is no preset '{text}'. Did you mean {' or '.join(by_key[name].name for name in close)}? "
            "`wherenext presets` lists them. To look for the presence of something so named, put it in double quotes."
        )
    return None
