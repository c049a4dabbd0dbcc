"""A column of text, held as its distinct values, so that each spelling is read once however long the file is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from wherenext.core.arrays import Bools, Ints
from wherenext.core.measurements import TEXT, groups
from wherenext.readers.tables import MISSING, Table


@dataclass(frozen=True)
class Cells:
    codes: Ints
    texts: pd.Series
    """Stripped. The same text may stand more than once."""

    @classmethod
    def of(cls, table: Table, column: str | None) -> "Cells":
        """A column of a table. One that is not there is empty."""
        if column is None or column not in table.frame.columns:
            return cls.same("", len(table.frame))
        try:
            codes, distinct = pd.factorize(table.frame[column], use_na_sentinel=False)
        except TypeError:  # lists or arrays in a DataFrame
            return cls.same("", len(table.frame))
        return cls(codes.astype(np.int32), Table(table.name, pd.DataFrame({column: distinct})).text(column))

    @classmethod
    def same(cls, text: str, count: int) -> "Cells":
        return cls(np.zeros(count, np.int32), pd.Series([text], dtype=TEXT))

    @classmethod
    def stacked(cls, parts: Sequence["Cells"]) -> "Cells":
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *(len(part.texts) for part in parts[:-1])]).tolist()
        again, texts = pd.factorize(pd.concat([part.texts for part in parts]))
        codes = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=True)])
        return cls(again[codes], pd.Series(texts, dtype=TEXT))

    @classmethod
    def combined(cls, parts: Sequence["Cells"], combine: Callable[..., str]) -> "Cells":
        """A function of several columns."""
        codes, rows = combinations(parts)
        return cls(codes, pd.Series([combine(*row) for row in rows], dtype=TEXT))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | Bools) -> "Cells":
        return Cells(self.codes[rows], self.texts)

    def each(self, read: Callable[[str], Any], kind: type = bool) -> NDArray[Any]:
        return np.array([read(text) for text in self.texts.tolist()], kind)[self.codes]

    def changed(self, change: Callable[[str], str]) -> "Cells":
        return Cells(self.codes, pd.Series([change(text) for text in self.texts.tolist()], dtype=TEXT))

    def matching(self, pattern: str) -> Bools:
        """Which cells hold the pattern anywhere, in either case."""
        return np.asarray(self.texts.str.contains(pattern, case=False).to_numpy(bool)[self.codes])

    def filled(self) -> Bools:
        return np.asarray((self.texts != "").to_numpy(bool)[self.codes])

    def without_placeholders(self) -> "Cells":
        """With n/a and its like made empty."""
        return Cells(self.codes, self.texts.mask(self.texts.str.lower().isin(MISSING), ""))

    def where(self, keep: Bools, other: "Cells") -> "Cells":
        if keep.all():
            return self
        texts = pd.concat([self.texts, other.texts], ignore_index=True)
        return Cells(np.where(keep, self.codes, other.codes + len(self.texts)), texts)

    def distinct(self) -> list[str]:
        """The texts in use, without the empty one."""
        return [text for text in dict.fromkeys(self.texts.array[pd.unique(self.codes)].tolist()) if text]

    def array(self) -> Any:
        distinct = pa.chunked_array([pa.array(self.texts)]).combine_chunks()
        if len(distinct.unique()) == 1:  # Most optional columns are empty, and repeating is far faster than taking.
            return pd.array(pa.repeat(distinct[0], len(self)), TEXT)
        return pd.array(distinct.take(self.codes), TEXT)


def combinations(parts: Sequence[Cells]) -> tuple[Ints, list[tuple[str, ...]]]:
    """The distinct rows of several columns, and which of them each row is."""
    codes, first = groups([part.codes for part in parts if len(part.texts) > 1] or [parts[0].codes])
    return codes, list(zip(*(part[first].array().tolist() for part in parts), strict=True))
