"""What became of every row of a file."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from wherenext.core.arrays import Ints
from wherenext.core.errors import counted

FATES = (
    "used", "already recorded", "unknown site", "rejected", "no result", "another medium", "another analyte",
    "quality control",
)  # fmt: skip
"""A row with several results has the first of their fates."""
USED, ALREADY_RECORDED, UNKNOWN_SITE, REJECTED, NO_RESULT, ANOTHER_MEDIUM, ANOTHER_ANALYTE, QUALITY_CONTROL = range(8)


@dataclass(frozen=True)
class Account:
    name: str
    lines: Ints = field(repr=False)
    """For each result in the file, which of the file's rows it is on, counted from 0."""
    fates: Ints = field(repr=False)
    """For each result, a position in FATES. The index of the file's measurements points into this."""
    row_numbers: Ints = field(repr=False)
    """For each row, the number that an editor shows."""
    notes: tuple[str, ...] = ()

    def marked(self, results: Any, fate: int) -> "Account":
        """The account with a later fate for some of the results that were to be used."""
        fates, results = self.fates.copy(), np.asarray(results, np.intp)
        fates[results[fates[results] == USED]] = fate
        return replace(self, fates=fates)

    def noting(self, *notes: str) -> "Account":
        return replace(self, notes=(*self.notes, *notes))

    def row_fates(self) -> Ints:
        fates = np.full(len(self.row_numbers), len(FATES), self.fates.dtype)
        np.minimum.at(fates, self.lines, self.fates)
        return fates

    def counts(self) -> dict[str, int]:
        """How many rows had each fate. They add up to the rows of the table."""
        return dict(zip(FATES, np.bincount(self.row_fates(), minlength=len(FATES)).tolist(), strict=True))

    def as_dict(self) -> dict[str, Any]:
        counts = {fate.replace(" ", "_"): count for fate, count in self.counts().items()}
        return {"file": self.name, "rows": len(self.row_numbers), **counts, "notes": list(self.notes)}

    def __str__(self) -> str:
        fates = self.row_fates()
        lines = [f"{self.name}: {counted(len(fates), 'row')}"]
        for fate, name in enumerate(FATES):
            rows = self.row_numbers[fates == fate]
            if len(rows) or fate == USED:
                shown = ", ".join(map(str, rows[:5])) + (", ..." if len(rows) > 5 else "")
                left_out = fate in (UNKNOWN_SITE, REJECTED, NO_RESULT, QUALITY_CONTROL)
                lines.append(
                    f"{len(rows):>9,}  {name}" + (f" (row{'s' * (len(rows) > 1)} {shown})" if left_out else "")
                )
        return "\n".join([*lines, *self.notes])
