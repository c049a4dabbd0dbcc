"""The layers and the model that a campaign refers to, by path and hash."""

import logging
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from wherenext.core.arrays import Floats
from wherenext.core.errors import WherenextError, listed
from wherenext.core.settings import Settings
from wherenext.core.sites import Concept

if TYPE_CHECKING:
    from wherenext.concepts.stack import LayerStack

_open_stacks: "WeakValueDictionary[object, LayerStack]" = WeakValueDictionary()
"""Opening layers can mean following a whole river network, so a stack is shared for as long as anything holds it."""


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
    return settings.changed(fingerprints={path: known[path] for path in _referred_to(settings)})


def _referred_to(settings: Settings) -> list[str]:
    return [*(layer.path for layer in settings.layers), *filter(None, [settings.model])]


def layer_contents(settings: Settings) -> list[object]:
    """What decides the layers' concepts, wherever their files lie."""
    return [layer.with_paths(lambda path: settings.fingerprints[path].partition(":")[2]) for layer in settings.layers]


def found_in(folder: str | Path, settings: Settings) -> Settings:
    """The settings, with each file that `folder` or its subfolders hold under the same name taken from there."""
    root = Path(absolute(folder))
    if not root.is_dir():
        raise WherenextError(f"{folder} is not a folder. Give the folder that holds the layers now.")
    found: dict[str, str] = {}

    def look_for(path: str) -> str:
        parts = PureWindowsPath(path).parts[1:]
        # The longest end of the old path that fits tells 2020/dem.tif from 2024/dem.tif.
        matches = [file for start in range(len(parts)) if (file := root.joinpath(*parts[start:])).exists()][:1]
        matches = matches or [file for file in root.rglob("*") if file.name == parts[-1]]
        if len(matches) > 1:
            raise WherenextError(
                f"{folder} holds {parts[-1]} more than once: {listed(matches)}. Give a narrower folder."
            )
        if matches:
            found[path] = str(matches[0])
        return found.get(path, path)

    moved = settings.changed(
        layers=tuple(layer.with_paths(look_for) for layer in settings.layers),
        area=settings.area and settings.area.with_paths(look_for),
        model=settings.model and look_for(settings.model),
    )
    if not found:
        raise WherenextError(f"{folder} holds none of the campaign's files: {listed(_referred_to(settings))}.")
    moved = fingerprinted(moved, set(found.values()) & set(_referred_to(moved)))
    for old in found.keys() & settings.fingerprints.keys():
        same = settings.fingerprints[old].partition(":")[2] == moved.fingerprints[found[old]].partition(":")[2]
        logging.getLogger("wherenext").info(
            f"Now using {found[old]}, which {'is the same' if same else 'has changed'}."
        )
    return moved


def check_file(settings: Settings, path: str, option: str) -> None:
    """Refuse a file that is no longer the one that the campaign was given."""
    from wherenext.readers.fingerprints import fingerprint, stamp

    if not Path(path).exists():
        raise WherenextError(
            f"The campaign needs {path}, which has moved or gone. Point to it with `wherenext update FILE --files "
            f"FOLDER`, or if it has a new name, with {option}."
        )
    old_stamp, _, old_hash = settings.fingerprints.get(path, "").partition(":")
    if stamp(path) != old_stamp and fingerprint(path) != old_hash:
        raise WherenextError(
            f"{path} has changed since the campaign was given it. Put the old one back, or accept the new one with "
            f"`wherenext update FILE --files {Path(path).parent}`."
        )


class CheckedLayers:
    """A campaign's layers, checked and opened only if they are read. Follows the `Patches` protocol."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __eq__(self, other: object) -> bool:
        """Equal layers give equal patches, so what a strategy made of them in one trial serves the next."""
        return isinstance(other, CheckedLayers) and self._identity == other._identity

    @property
    def _identity(self) -> object:
        return self._settings.layers, tuple(layer_contents(self._settings))

    @cached_property
    def stack(self) -> "LayerStack":
        from wherenext.concepts.stack import LayerStack

        every = " ".join(f'--layer "{layer}"' for layer in self._settings.layers)
        for layer in self._settings.layers:
            check_file(self._settings, layer.path, f"all the layers again. They are now {every}")
        return _open_stacks.setdefault(self._identity, LayerStack(self._settings.layers))

    @property
    def channels(self) -> tuple[Concept, ...]:
        return self.stack.channels

    def patch(self, lon: float, lat: float, size: int = 256, resolution_m: float = 30.0) -> Floats:
        return self.stack.patch(lon, lat, size, resolution_m)
