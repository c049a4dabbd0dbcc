"""Hashes that tell whether a file is still the one that a campaign was made with."""

import hashlib
from pathlib import Path

from wherenext.core.errors import WherenextError
from wherenext.readers.rasters import vrt_members
from wherenext.readers.vectors import local_file

_SIDE_FILES = {".shp": (".dbf", ".prj"), ".asc": (".prj",), ".bil": (".hdr", ".prj"), ".flt": (".hdr", ".prj"),
               ".img": (".ige",), ".tif": (".tfw",)}  # fmt: skip


def fingerprint(path: str | Path) -> str:
    """A hash of what a file or folder holds, with the side files and VRT members that belong to it."""
    whole = hashlib.sha256()
    for file in _files(path):
        try:
            with file.open("rb") as stream:
                whole.update(hashlib.file_digest(stream, "sha256").digest())
        except OSError as error:
            raise WherenextError(f"{file} cannot be read ({error.strerror}). Check that you may open it.") from None
    return whole.hexdigest()


def stamp(path: str | Path) -> str:
    """The sizes and times of the same files. While it stays the same, gigabytes need not be hashed again."""
    facts = [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, _files(path))]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _files(path: str | Path) -> list[Path]:
    file = local_file(path)
    if file.is_dir():
        return sorted(part for part in file.rglob("*") if part.is_file() and part.suffix != ".lock")
    case = str.upper if file.suffix.isupper() else str.lower
    beside = (file.with_suffix(case(suffix)) for suffix in _SIDE_FILES.get(file.suffix.lower(), ()))
    return [file, *filter(Path.exists, beside), *vrt_members(file)]
