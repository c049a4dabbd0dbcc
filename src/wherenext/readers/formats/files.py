"""Telling the kinds of file apart by what they hold, and opening archives."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

import pandas as pd
import pyarrow as pa

from wherenext.core.errors import WherenextError
from wherenext.readers.formats.delimited import Sheet, read_delimited
from wherenext.readers.formats.limits import MOST_MEMBERS, check_expansion, check_shape, check_size, most_unpacked
from wherenext.readers.formats.workbook import read_workbook

_TABLE_ENDINGS = {".csv", ".tsv", ".txt", ".tab", ".rdb", ".dat", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet"}

Parts = Iterator[tuple[str, Sheet | pd.DataFrame]]


def read_parts(path: Path, wanted: Callable[[str], bool]) -> Parts:
    """The tables in a file, each with the name of its sheet or archive member ("" if the file is one table)."""
    if path.is_dir():
        raise WherenextError(f"{path} is a folder. Name the file in it that holds the table.")
    try:
        check_size(path.name, path.stat().st_size)
        yield from _parts(path.name, lambda: path.open("rb"), wanted, packed=False)
    except FileNotFoundError:
        raise WherenextError(f"There is no file {path}. Check the name and the folder.") from None
    except PermissionError:
        raise WherenextError(f"{path} may not be read. Close it in other programs, and check its rights.") from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, pa.ArrowException, NotImplementedError) as error:
        raise WherenextError(f"{path.name} is damaged or incomplete ({error}). Fetch or save it again.") from error


def check_parquet(name: str, source: Path | IO[bytes]) -> None:
    import pyarrow.parquet

    facts = pyarrow.parquet.read_metadata(source)
    check_shape(name, facts.num_rows, facts.num_columns)
    check_size(name, sum(facts.row_group(number).total_byte_size for number in range(facts.num_row_groups)))


def check_archive(name: str, archive: zipfile.ZipFile) -> None:
    """zipfile unpacks no more than the sizes that an archive declares, so these can be trusted."""
    members = archive.infolist()
    check_expansion(name, sum(each.compress_size for each in members), sum(each.file_size for each in members))


def _parts(name: str, opened: Callable[[], IO[bytes]], wanted: Callable[[str], bool], packed: bool) -> Parts:
    with opened() as stream:
        start = stream.read(4)
        stream.seek(0)
        if start == b"PAR1":
            check_parquet(name, stream)
            yield "", pd.read_parquet(stream)
        elif start == b"\xd0\xcf\x11\xe0" or (start[:2] == b"PK" and start[2:3] < b" " and _is_workbook(name, stream)):
            yield from read_workbook(name, stream, wanted)
        elif start == b"PK\x03\x04" and not packed:
            yield from _members(name, zipfile.ZipFile(stream), wanted)
        elif start[:2] == b"\x1f\x8b" and not packed:
            size = stream.seek(0, io.SEEK_END)
            check_expansion(name, size, _unpacked(stream).seek(most_unpacked(size) + 1))
            yield "", read_delimited(name, lambda: _unpacked(stream))
        else:
            yield "", read_delimited(name, opened)


def _unpacked(stream: IO[bytes]) -> IO[bytes]:
    stream.seek(0)
    return cast(IO[bytes], gzip.open(stream))


def _is_workbook(name: str, stream: IO[bytes]) -> bool:
    archive = zipfile.ZipFile(stream)
    stream.seek(0)
    check_archive(name, archive)
    return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())


def _members(name: str, archive: zipfile.ZipFile, wanted: Callable[[str], bool]) -> Parts:
    if len(archive.infolist()) > MOST_MEMBERS:
        raise WherenextError(f"{name} holds more than {MOST_MEMBERS:,} files, which is the limit.")
    for member in archive.infolist():
        path = PurePosixPath(member.filename)
        if path.suffix.lower() not in _TABLE_ENDINGS or path.name.lower().startswith((".", "~$", "readme")):
            continue
        if member.flag_bits & 1:
            raise WherenextError(f"{name} needs a password. Unpack it, and name the file that holds the table.")
        chosen = wanted(path.name)
        if chosen or path.suffix.lower().startswith((".xl", ".ods")):
            inner = (lambda _: True) if chosen else wanted
            for title, part in _parts(f"{name}, {path.name}", partial(archive.open, member), inner, packed=True):
                yield title or path.name, part
