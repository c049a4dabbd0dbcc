"""Annotated scenes in the formats of DOTA, xView, COCO and YOLO."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from wherenext.core.errors import WherenextError
from wherenext.readers.scenes.catalogues import read_catalogues
from wherenext.readers.scenes.folders import Files
from wherenext.readers.scenes.scene import Scene, Tally, category_name
from wherenext.readers.scenes.text import read_text_labels

__all__ = ["Scene", "categories_of", "category_name", "read_scenes", "read_split"]


def read_split(folder: str | os.PathLike[str], split: str | None) -> list[Scene]:
    """The scenes of "train", "val" or "test", or with None those outside any split. There may be none."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise WherenextError(f"{root} is not a folder. Give the folder that holds the pictures and their labels.")
    files, tally = Files.under(root, split), Tally()
    if not files.pictures:
        return []
    scenes = read_text_labels(files, tally)
    if not categories_of(scenes) and (listed := read_catalogues(files, other := Tally())):
        scenes, tally = listed, other
    if scenes:
        tally.report()
    return scenes


def read_scenes(folder: str | os.PathLike[str], *splits: str) -> tuple[list[Scene], str | None]:
    """The scenes of the first of these splits that the folder has, or else those outside any; and which it was."""
    for split in (*splits, None):
        if scenes := read_split(folder, split):
            return scenes, split
    raise WherenextError(
        f"{folder} holds no labelled pictures{' to train on' if splits == ('train',) else ''}. It needs pictures with "
        "a DOTA or YOLO text file for each, or with one COCO or xView JSON file, in it or in its train/ folder."
    )


def categories_of(scenes: Iterable[Scene]) -> Counter[str]:
    """How many scenes hold each category."""
    return Counter(name for scene in scenes for name in sorted(set(scene.categories)))
