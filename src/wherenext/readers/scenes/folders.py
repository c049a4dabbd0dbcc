"""Finding a data set's files, and the split that each belongs to."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from wherenext.core.errors import WherenextError
from wherenext.readers.pictures import SUFFIXES

_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
_ROLE = re.compile(r"(images?|imgs?|jpegimages|labels?|labeltxt.*|annotations?|annfiles)")


def split_named(name: str) -> str | None:
    """The split that a folder's or an annotation file's name gives.

    >>> split_named("instances_val2017.json"), split_named("Valid"), split_named("valley")
    ('val', 'val', None)
    """
    found = _SPLIT.search(name.lower())
    return found[1] if found else None


@dataclass(frozen=True)
class Files:
    root: Path
    pictures: list[Path]
    others: list[Path]

    @staticmethod
    def under(root: Path, split: str | None) -> "Files":
        """The files of one split, or with None those of no split. Folders of other splits are never entered."""
        pictures, others = [], []
        for folder, inner, names in os.walk(root, followlinks=True):
            here = Path(folder)
            inside = any(map(split_named, here.relative_to(root).parts))
            inner[:] = sorted(
                name for name in inner
                if not name.startswith((".", "__MACOSX")) and split_named(name) in (None, split)
                and not here.resolve().is_relative_to((here / name).resolve())
            )  # fmt: skip
            for path in (here / name for name in sorted(names) if not name.startswith(".")):
                if path.suffix.lower() in SUFFIXES:
                    pictures += [path] if inside or split is None else []
                elif not (
                    split and path.suffix.lower().endswith("json") and split_named(path.name) not in (None, split)
                ):
                    others.append(path)
        return Files(root, pictures, others)

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.others if path.suffix.lower() in suffixes]

    def label_files(self) -> dict[Path, Path]:
        """Each picture's text file: the one of the same name, and in the matching folder if there are several."""
        by_stem = defaultdict(list)
        for path in self.ending(".txt"):
            by_stem[path.stem.lower()].append(path)
        paired = {}
        for picture in self.pictures:
            found = by_stem[picture.stem.lower()]
            if len(found) > 1:
                found = [path for path in found if _place(path) == _place(picture)]
            if len(found) > 1:
                raise WherenextError(f"{picture} has two label files, {found[0]} and {found[1]}. Move one away.")
            paired |= {picture: found[0]} if found else {}
        return paired


def read_text(path: Path) -> str:
    try:
        text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    except OSError as error:
        raise WherenextError(f"{path} cannot be read ({error.strerror}). Check that you may open it.") from None
    if text is None:
        raise WherenextError(f"{path} is not text. Save it as UTF-8.")
    return str(text)


def _place(path: Path) -> list[str]:
    return [part for part in path.parent.parts if not _ROLE.fullmatch(part.lower())]
