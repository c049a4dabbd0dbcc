"""The target: which results are finds."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from wherenext.core.analytes import identify
from wherenext.core.arrays import Bools
from wherenext.core.errors import WherenextError
from wherenext.core.headings import read_heading, split_unit
from wherenext.core.measurements import RESULT, TEXT
from wherenext.core.target.parse import MOST_CHARACTERS, Unclear, parse_rule
from wherenext.core.target.rules import Rule, comparisons
from wherenext.core.target.samples import Quantity, Samples

FIND, MISS, INCONCLUSIVE = "find", "miss", "inconclusive"

_DERIVED = re.compile(
    r"^(?:log\d*|ln|max|mean|avg|median|is|has)[ _.(]+|[ _.]+(?:log\d*|max|mean|avg|median|hit|find|present|count|"
    r"(?:exceed|above|over|gt)\w*)$|\)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Target:
    text: str
    """Parses to the same target, whatever becomes of the presets."""
    rule: Rule = field(repr=False)

    def __str__(self) -> str:
        return self.text

    @cached_property
    def quantities(self) -> tuple[Quantity, ...]:
        return tuple(dict.fromkeys(self.rule.quantities))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The analytes, or columns, that it reads."""
        return tuple(dict.fromkeys(quantity.name for quantity in self.quantities))

    def takes_yes_or_no(self, quantity: Quantity) -> bool:
        """Whether 1 for yes and 0 for no can answer what is asked of a quantity."""
        asked = [each.threshold for each in comparisons(self.rule) if quantity in each.quantities]
        return not quantity.unit and all(0 <= threshold <= 1 for threshold in asked)

    def reading(self, analyte: str, cas: str = "", fraction: str = "", plain: bool = False) -> list[Quantity]:
        """What the target takes from an identified analyte."""
        alone = len(self.names) == 1
        return [each for each in self.quantities if each.is_read_from(analyte, cas, fraction, plain, alone)]

    def names_column(self, column_name: str) -> bool:
        """Whether a column holds something that the target reads, or its flag, limit, logarithm or the like."""
        spellings = {column_name, split_unit(column_name)[0], read_heading(column_name).name}
        spellings |= {read_heading(_DERIVED.sub("", name)).name or _DERIVED.sub("", name) for name in spellings}
        names = (identify(name).name for name in spellings if name)
        return any(name.lower() == RESULT or self.reading(name) for name in names)

    def bears_on(self, measurements: pd.DataFrame) -> Bools:
        """Which measurements it reads."""
        return Samples(measurements, self.quantities).bearing

    def judge(self, measurements: pd.DataFrame) -> pd.DataFrame:
        """One row for each site with a result, in the order of the sites' latest results.

        A site is a find if any of its samples is, and otherwise a miss if any is. The sample that is furthest toward
        a find, among those with the site's outcome, gives `low`, `high`, `result` and `date`.
        """
        samples = Samples(measurements, self.quantities)
        verdict = self.rule.judge(samples)
        rank = np.where(verdict.yes, 2, verdict.no)
        site = samples.site[samples.first]
        deciding, latest = np.zeros((2, len(samples.site_rows)), np.intp)
        order = np.lexsort((-verdict.high, verdict.low, rank)) if len(site) > len(deciding) else np.arange(len(site))
        deciding[site[order]] = order
        latest[samples.site] = np.arange(len(samples.site))
        sites = np.argsort(latest)
        deciding = deciding[sites]
        rows = samples.first[deciding]
        return pd.DataFrame(
            {
                "site_id": samples.rows["site_id"].array[rows],
                "outcome": pd.array([INCONCLUSIVE, MISS, FIND], TEXT)[rank[deciding]],
                "low": verdict.low[deciding],
                "high": verdict.high[deciding],
                "result": pd.array(samples.described(deciding), TEXT),
                "samples": np.bincount(site, minlength=len(sites))[sites],
                "date": samples.rows["date"].array[rows],
            },
            copy=False,
        )


def parse_target(text: str) -> Target:
    """Read a target such as "PFOS > 12 ng/L", "ship or harbor" or the name of a preset.

    >>> parse_target("us-pfoa-pfos").text
    'PFOA > 4.0 ng/L or PFOS > 4.0 ng/L'
    """
    if not isinstance(text, str):
        raise WherenextError(f"A target is text, such as 'result > 10', not {type(text).__name__}.")
    try:
        if len(text) > MOST_CHARACTERS:
            raise Unclear(f"it is longer than {MOST_CHARACTERS:,} characters, which is the limit")
        rule, written_out = parse_rule(text)
    except Unclear as fault:
        raise WherenextError(
            f"The target '{text[:200]}' cannot be read: {str(fault)[:300]}. Targets look like 'PFOS > 12 ng/L', "
            "'PFOA + PFOS > 70 ng/L', 'result > 10', 'ship or harbor' or 'cover in (wetland, water)'."
        ) from None
    return Target(written_out, rule)
