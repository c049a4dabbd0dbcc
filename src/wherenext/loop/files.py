"""The layers and the model that a campaign refers to, by path and hash."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError
from wherenext.core.settings import Settings
from wherenext.core.sites import Concept

if TYPE_CHECKING:
    from wherenext.concepts.stack import LayerStack


def absolute(path: str | Path) -> str:
    from wherenext.readers.vectors import local_file

    return str(local_file(path).resolve())


def fingerprinted(settings: Settings, given: Iterable[str]) -> Settings:
    """The settings, with a fresh hash of each file that has just been `given`."""
    fresh = {}
    for path in given:
        from wherenext.readers.fingerprints import fingerprint, stamp

        fresh[path] = f"{stamp(path)}:{fingerprint(path)}"
    known = settings.fingerprints | fresh
    used = [*(layer.path for layer in settings.layers), *filter(None, [settings.model])]
    return settings.changed(fingerprints={path: known[path] for path in used})


def check_file(settings: Settings, path: str, option: str) -> None:
    """Refuse a file that is no longer the one that the campaign was given."""
    from wherenext.readers.fingerprints import fingerprint, stamp

    remedy = f"Point to it with: wherenext update FILE {option}"
    if not Path(path).exists():
        raise WherenextError(f"The campaign needs {path}, which has moved or gone. {remedy}")
    old_stamp, _, old_hash = settings.fingerprints.get(path, "").partition(":")
    if stamp(path) != old_stamp and fingerprint(path) != old_hash:
        raise WherenextError(f"{path} has changed since the campaign was given it. Put it back, or accept it. {remedy}")


class CheckedLayers:
    """A campaign's layers, checked and opened only if they are read. Follows the `Patches` protocol."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __eq__(self, other: object) -> bool:
        """Equal layers give equal patches, so what a strategy made of them in one trial serves the next."""
        return isinstance(other, CheckedLayers) and all(
            getattr(self._settings, name) == getattr(other._settings, name) for name in ("layers", "fingerprints")
        )

    @cached_property
    def stack(self) -> "LayerStack":
        from wherenext.concepts.stack import LayerStack

        for layer in self._settings.layers:
            check_file(self._settings, layer.path, "--layer KIND:PATH (once for each layer)")
        return LayerStack(self._settings.layers)

    @property
    def channels(self) -> tuple[Concept, ...]:
        return self.stack.channels

    def patch(self, lon: float, lat: float, size: int = 256, resolution_m: float = 30.0) -> Floats:
        return self.stack.patch(lon, lat, size, resolution_m)
