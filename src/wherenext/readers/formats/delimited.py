"""Text files with a separator between cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from charset_normalizer import from_bytes
from pyarrow import csv as arrow_csv

from wherenext.core.errors import WherenextError
from wherenext.core.measurements import TEXT
from wherenext.readers.formats.header import HEAD_ROWS, find_header, unique_names, usual_names
from wherenext.readers.formats.limits import MOST_ROWS, check_shape

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_HEAD_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class Sheet:
    """Cells as text, under the header that was found for them."""

    frame: pd.DataFrame
    above: list[list[str]]
    separator: str = ""


def read_delimited(name: str, opened: Callable[[], IO[bytes]]) -> Sheet:
    """Read a CSV file or any of its relatives. `opened` gives the file from its start each time it is called."""
    with opened() as stream:
        lines, sample = _skim(stream)
    encoding = encoding_of(sample)
    check_shape(name, lines, 1)
    with io.TextIOWrapper(opened(), encoding or "ascii", errors="replace", newline="") as text:
        start = text.read(_HEAD_CHARACTERS).lstrip("\ufeff")
    if not encoding or re.search(r"[\x00-\x08\x0e-\x19]", start):
        raise WherenextError(f"{name} is not a table that can be read. Save it as CSV (UTF-8), Excel or Parquet.")
    try:
        separator = _separator(start)
        head = _head(start, separator)
        position = find_header(head)
        if position is None:
            return Sheet(pd.DataFrame(), [])
        check_shape(name, lines, len(head[position]))
        with opened() as stream:
            frame = _body(name, stream, encoding, separator, unique_names(head[position]), position)
    except (csv.Error, pa.ArrowInvalid, UnicodeError) as error:
        raise WherenextError(
            f"{name} cannot be split into rows and cells ({str(error)[:150]}). Look for a quotation mark that is never "
            "closed, or save the file again as CSV (UTF-8)."
        ) from error
    return Sheet(frame, head[:position], separator)


def encoding_of(sample: bytes) -> str:
    """The first of the usual encodings that fits, or ""."""
    # Left free to choose among all code pages, a lone µ or é is often taken for a Cyrillic or Arabic letter.
    return next((each for each in _ENCODINGS if from_bytes(sample, cp_isolation=[each], threshold=1)), "")


def _skim(stream: IO[bytes]) -> tuple[int, bytes]:
    """How many lines there are, up to the limit, and the first megabyte that is not all ASCII, if there is one."""
    lines, sample = 0, b""
    while lines <= MOST_ROWS and (block := stream.read(_HEAD_CHARACTERS)):
        lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r")
        sample = block if sample.isascii() else sample
    return lines, sample.rstrip(bytes(range(128, 256))) if len(sample) == _HEAD_CHARACTERS else sample


def _head(start: str, separator: str) -> list[list[str]]:
    return list(islice(_split(start, separator), HEAD_ROWS))


def _split(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _separator(start: str) -> str:
    """The separator under which the header has several names, and the rows below it have as many cells."""

    def fit(separator: str) -> tuple[bool, bool, int, int]:
        try:
            head = _head(start, separator)
        except csv.Error:
            return False, False, 0, 0
        position = find_header(head)
        if position is None or len(head[position]) < 2:
            return False, False, 0, 0
        widths = Counter(len(row) for row in head[position:] if row)
        agreeing = widths[len(head[position])]
        named = usual_names(head[position])
        if separator == " " and (len(widths) > 1 or agreeing < 2 or any(mark in start for mark in "\t;|")):
            return False, False, 0, 0
        return separator != " ", 2 * agreeing > widths.total(), named, agreeing

    fits = {separator: fit(separator) for separator in "\t;|, "}
    best = max(fits, key=lambda separator: fits[separator])
    return best if any(fits[best]) else "\t"


def _body(name: str, stream: IO[bytes], encoding: str, separator: str, names: list[str], position: int) -> pd.DataFrame:
    """Every row below the header. Arrow reads the regular rows, and hands over those with another count of cells."""
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number] = row.text
        return "skip"

    table = arrow_csv.read_csv(
        stream,
        arrow_csv.ReadOptions(column_names=names, encoding=encoding, use_threads=False, block_size=1 << 20),
        arrow_csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), null_values=[""], strings_can_be_null=True
        ),
    )
    frame = table.to_pandas(types_mapper={pa.large_string(): TEXT}.get)
    frame.index = np.delete(np.arange(1, len(frame) + len(uneven) + 1), np.array(list(uneven), int) - 1)
    frame = frame.loc[position + 2 :]
    below = {
        number: _cells(name, number, line, separator, names) for number, line in uneven.items() if number > position + 1
    }
    if below:
        frame = pd.concat([frame, pd.DataFrame(list(below.values()), list(below), names, dtype=TEXT)]).sort_index()
    return _unquoted(name, frame, separator)


def _cells(name: str, number: int, line: str, separator: str, names: list[str]) -> list[str | None]:
    if line.count('"') % 2 and "\n" in line.strip():
        raise _open_quotation(name, number)
    cells: list[str] = next(_split(line, separator), [])
    if line.startswith("#"):
        return [None] * len(names)
    if any(cell.strip() for cell in cells[len(names) :]):
        raise WherenextError(
            f"{name}, row {number}: there are {len(cells)} cells under {len(names)} column names, so values may be in "
            f"the wrong columns. Put quotation marks around any cell that holds {separator!r}."
        )
    return [cell or None for cell in cells[: len(names)]] + [None] * (len(names) - len(cells))


def _unquoted(name: str, frame: pd.DataFrame, separator: str) -> pd.DataFrame:
    """Refuse a last cell that has swallowed the rows below it, and take off quotation marks that follow a space."""
    last = frame.iloc[-1, -1] if len(frame) else None
    if isinstance(last, str) and any(line.count(separator) >= frame.shape[1] - 1 > 0 for line in last.splitlines()[1:]):
        raise _open_quotation(name, frame.index[-1])
    for column in frame.columns:
        if frame[column].head(HEAD_ROWS).str.startswith(' "').any():
            frame[column] = frame[column].str.replace(r'^ +"(.*)" *$', r"\1", regex=True)
    return frame


def _open_quotation(name: str, number: int) -> WherenextError:
    return WherenextError(f"{name}, row {number}: a quotation mark is never closed. Close it or remove it.")
