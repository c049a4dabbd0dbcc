"""Finding a data set's files, and the split that each belongs to."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from wherenext.core.errors import WherenextError
from wherenext.readers.formats.delimited import encoding_of
from wherenext.readers.pictures import SUFFIXES

MOST_JSON_BYTES, MOST_TEXT_BYTES = 1000 * 10**6, 20 * 10**6
"""All of xView's labels take under a third of the first, and the second holds 200,000 boxes."""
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
    shared: bool = False
    """Whether the splits have one folder of pictures between them, and only their JSON files tell them apart."""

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
                elif not path.suffix.lower().endswith("json") or split_named(path.name) in (None, split):
                    others.append(path)
        own = [path for path in others if split and path.suffix.lower().endswith("json") and _is_of(path, root, split)]
        if own and not pictures:
            return Files(root, Files.under(root, None).pictures, own, shared=True)
        return Files(root, pictures, others)

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.others if path.suffix.lower() in suffixes]

    def label_files(self) -> dict[Path, Path]:
        """Each picture's text file: the one of the same name, and in the matching folder if there are several."""
        by_stem = defaultdict(list)
        for path in self.ending(".txt"):
            by_stem[path.stem.lower()].append(path)
        paired: dict[Path, Path] = {}
        for picture in self.pictures:
            found = by_stem[picture.stem.lower()]
            if len(found) > 1:
                found = [path for path in found if _place(path) == _place(picture)]
            if len(found) > 1:
                raise WherenextError(f"{picture} has two label files, {found[0]} and {found[1]}. Move one away.")
            paired |= {picture: found[0]} if found else {}
        return paired


def read_labels(path: Path, most_bytes: int = MOST_JSON_BYTES) -> bytes:
    try:
        if path.stat().st_size > most_bytes:
            raise WherenextError(f"{path} is larger than {most_bytes // 10**6:,} MB. Split it, or move it away.")
        return path.read_bytes()
    except OSError as error:
        raise WherenextError(f"{path} cannot be read ({error.strerror}). Check that you may open it.") from None


def read_text(path: Path) -> str:
    content = read_labels(path, MOST_TEXT_BYTES)
    if not (encoding := encoding_of(content)):
        raise WherenextError(f"{path} is not text. Save it as UTF-8.")
    return content.decode(encoding).removeprefix("\ufeff")


def _is_of(path: Path, root: Path, split: str) -> bool:
    return split in map(split_named, path.relative_to(root).parts)


def _place(path: Path) -> list[str]:
    return [part for part in path.parent.parts if not _ROLE.fullmatch(part.lower())]
