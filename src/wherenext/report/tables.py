"""Tables saved for other programs."""

from pathlib import Path

import pandas as pd

from wherenext.report.files import writing

TABLE_SUFFIXES = (".csv", ".parquet")
_FORMULA = r"^(?=[=+@\t\r]|-(?![\d.]*$))"


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    with writing(path, TABLE_SUFFIXES) as partial:
        if partial.suffix == ".parquet":
            table.to_parquet(partial, index=False)
        else:
            as_plain_text(table).to_csv(partial, index=False, lineterminator="\n")


def as_plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """The table with an apostrophe before each cell that a spreadsheet would run as a formula.

    >>> as_plain_text(pd.DataFrame({"site_id": ["=1+1", "-7", "A-1"]}))["site_id"].tolist()
    ["'=1+1", '-7', 'A-1']
    """
    text = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    guarded = table.assign(**{name: table[name].astype("str").str.replace(_FORMULA, "'", regex=True) for name in text})
    return guarded.set_axis(table.columns.str.replace(_FORMULA, "'", regex=True), axis=1)
