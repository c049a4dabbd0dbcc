"""The long table of everything that was measured: one row for each analyte of each sample."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from wherenext.core.analytes import analyte_key
from wherenext.core.arrays import Bools, Ints
from wherenext.core.errors import WherenextError, counted, listed
from wherenext.core.names import folded
from wherenext.core.units import PER_VOLUME, known_unit, shifted, split_form

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
RESULT = "result"
"""The analyte of a plain result whose target named none."""

DETECTED, BELOW, ABOVE, PRESENT, LABEL, REJECTED = "detected", "below", "above", "present", "label", "rejected"
"""The states. `value` is the amount if detected, and the limit (NaN if none) if below, above or merely present."""

COLUMNS: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(("site_id", "sample_id", "date", "analyte", "cas", "fraction", "medium", "unit"), (TEXT, "")),
    "state": (TEXT, DETECTED),
    "value": (np.float64, np.nan),
    "label": (TEXT, ""),  # the cell as written, where it held no number
    "plain": (np.bool_, False),  # from a `result` column, so it answers the target whatever that names
    "row": (np.int64, 0),  # in the file that it came from
    "version": (np.int64, 0),  # a correction has a higher one than the rows that it replaces
}


def measurements_of(count: int, **columns: Any) -> pd.DataFrame:
    """A table of `count` measurements, from arrays or single values. Columns not given are empty."""
    index = pd.RangeIndex(count)
    filled = {name: pd.Series(columns.get(name, empty), index, kind) for name, (kind, empty) in COLUMNS.items()}
    return pd.DataFrame(filled, copy=False)


def no_measurements() -> pd.DataFrame:
    return measurements_of(0)


def groups(columns: Iterable[Any]) -> tuple[Ints, Ints]:
    """Number the distinct combinations in order of appearance. Gives each row's number, and each one's first row."""
    codes: Any = None
    span = 1
    for column in columns:
        own = np.asarray(column) if column.dtype.kind in "biu" else pd.factorize(column, use_na_sentinel=False)[0]
        least, most = int(own.min(initial=0)), int(own.max(initial=0))
        if codes is None:
            codes = np.zeros(len(own), np.int64)
        if span * (most - least + 1) >= 1 << 62:
            codes, span = pd.factorize(codes)[0], len(codes)
        if most > least:
            codes *= most - least + 1
            codes += own
            span *= most - least + 1
    codes, distinct = pd.factorize(codes)
    first = np.empty(len(distinct), np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return codes, first


def current(stored: pd.DataFrame) -> pd.DataFrame:
    """The rows that no correction has replaced."""
    return stored[_standing(stored, _identities(stored))] if stored["version"].any() else stored


def unrecorded(stored: pd.DataFrame, incoming: pd.DataFrame, correct: bool, source: str) -> pd.DataFrame:
    """The incoming rows that are news, with their index. A new value for a stored result needs `correct`."""
    stored = stored[stored["site_id"].isin(incoming["site_id"].unique())] if len(stored) else stored
    if not len(stored):
        return incoming
    incoming = _aimed(current(stored), incoming, source) if correct else incoming
    both = pd.concat([stored[list(COLUMNS)], incoming[list(COLUMNS)]], ignore_index=True)
    identity = _identities(both)
    reading = groups([identity, *_readings(both)])[0]
    old, new = slice(len(stored)), slice(len(stored), None)
    standing = _standing(stored, identity[old])

    def any_of(rows: slice, mask: Bools) -> Bools:
        """For each incoming row, whether its result has one of these rows."""
        return np.isin(identity[new], identity[rows][mask])

    if correct:
        changed = any_of(new, ~np.isin(reading[new], reading[old][standing]))
        changed |= any_of(old, standing & ~np.isin(reading[old], reading[new]))
    else:
        changed = any_of(new, ~np.isin(reading[new], reading[old]))
        usable = standing & (stored["state"] != REJECTED).to_numpy()
        clashes = np.flatnonzero(~np.isin(reading[new], reading[old]) & any_of(old, usable))
        if len(clashes):
            earlier = stored.iloc[np.flatnonzero(usable & (identity[old] == identity[new][clashes[0]]))[0]]
            raise _clash(source, incoming.iloc[clashes], earlier)
    versions = np.full(identity.max() + 1, -1)
    np.maximum.at(versions, identity[old], stored["version"].to_numpy())
    return incoming[changed].assign(version=versions[identity[new]][changed] + 1)


def _aimed(stored: pd.DataFrame, incoming: pd.DataFrame, source: str) -> pd.DataFrame:
    """A correction that leaves out its sample's id or date is of the stored sample that fits, if just one does."""
    naming = ["sample_id", "date"]
    both = pd.concat([stored[list(COLUMNS)], incoming[list(COLUMNS)]], ignore_index=True)
    both = both[naming].assign(result=_identities(both.assign(sample_id="", date="")), identity=_identities(both))
    old, new = both[: len(stored)].drop_duplicates("identity"), both[len(stored) :].reset_index(drop=True)
    vague = ~new["identity"].isin(old["identity"]) & (new[naming] == "").any(axis=1)
    pairs = new[vague].reset_index().merge(old, on="result", suffixes=("_given", ""))
    for name in naming:
        pairs = pairs[(pairs[f"{name}_given"] == "") | (pairs[f"{name}_given"].str.lower() == pairs[name].str.lower())]
    if len(several := pairs[pairs["index"].duplicated(keep=False)]):
        row, own = incoming.iloc[several["index"].iloc[0]], several[several["index"] == several["index"].iloc[0]]
        raise WherenextError(
            f"{source}, row {row['row']}: site {row['site_id']} has several samples "
            f"({listed((own['sample_id'] + ' ' + own['date']).str.strip())}). Give the sample_id and date of the one "
            "to correct."
        )
    aimed = incoming.copy()
    for name in naming:
        aimed.loc[aimed.index[pairs["index"]], name] = pairs[name].to_numpy()
    return aimed


def in_words(state: str, value: float, unit: str, label: str) -> str:
    """A measurement as a laboratory would write it.

    >>> in_words(BELOW, 0.2, "ng/L", ""), in_words(BELOW, float("nan"), "ng/L", "")
    ('<0.2 ng/L', 'ND')
    """
    if state in (LABEL, REJECTED) or (label and state == DETECTED):
        return label if state != REJECTED else REJECTED
    if value != value:
        return {BELOW: "ND", ABOVE: "above range"}.get(state, PRESENT)
    sign = {BELOW: "<", ABOVE: ">", PRESENT: "present, <"}.get(state, "")
    return f"{sign}{value:.14g} {unit}".rstrip()


def _clash(source: str, rows: pd.DataFrame, earlier: pd.Series) -> WherenextError:
    first = rows.iloc[0]
    was, now = (in_words(row["state"], row["value"], row["unit"], row["label"]) for row in (earlier, first))
    more = f" {counted(len(rows), 'result')} differ, in rows {listed(rows['row'].unique())}." if len(rows) > 1 else ""
    return WherenextError(
        f"{source}, row {first['row']}: {first['analyte']} at site {first['site_id']} is already recorded as {was}, "
        f"and this says {now}.{more} To replace what is recorded, use --correct (in Python, correct=True). If this is "
        "another sample, give it a sample_id or a date."
    )


def _standing(stored: pd.DataFrame, identity: Ints) -> Bools:
    versions = stored["version"].to_numpy()
    latest = np.zeros(identity.max() + 1, np.int64)
    np.maximum.at(latest, identity, versions)
    return np.asarray(versions == latest[identity])


def _identities(rows: pd.DataFrame) -> Ints:
    """One number for each analyte of each sample."""
    codes, names = pd.factorize(rows["analyte"])
    analytes = pd.factorize(np.array([analyte_key(name) for name in names], object))[0][codes]
    if RESULT in names:
        analytes[rows["plain"].to_numpy(bool)] = -1
    codes, dates = pd.factorize(rows["date"])
    settled = set(dates)
    dates = np.array([_either_way(date, settled) for date in dates], object)
    samples, spelt = pd.factorize(rows["sample_id"])
    samples = pd.factorize(spelt.str.lower())[0][samples]
    return groups([rows["site_id"], samples, pd.factorize(dates)[0][codes], analytes, rows["fraction"]])[0]


def _either_way(date: str, settled: set[str]) -> str:
    """A date such as 03/04/2024 is the same day as either of its readings, if another row has that one."""
    parts = re.fullmatch(r"(\d\d)/(\d\d)/(\d{4})(.*)", date)
    readings = [f"{parts[3]}-{parts[a]}-{parts[b]}{parts[4]}" for a, b in ((1, 2), (2, 1))] if parts else []
    return next((reading for reading in readings if reading in settled), date)


def _readings(rows: pd.DataFrame) -> list[Any]:
    """What must agree for two rows to say the same thing, whatever their units."""
    codes, units = pd.factorize(rows["unit"])
    values = rows["value"].to_numpy(copy=True)
    kinds = []
    for code, text in enumerate(units):
        unit = known_unit(text)
        kinds.append(f"{'mass' if unit.kind.startswith(('mass', 'parts')) else unit.kind}" if unit else folded(text))
        kinds[-1] += split_form(text)[1]
        if unit:
            values[codes == code] = shifted(values[codes == code], unit.power - 3 * (unit.kind == PER_VOLUME))
    rejected = (rows["state"] == REJECTED).to_numpy()
    kind = np.where(rejected | np.isnan(values), -1, pd.factorize(np.array(kinds, object))[0][codes])
    labels = rows["label"].where(rows["state"] == LABEL, "").str.lower()
    return [rows["state"], np.where(rejected, np.nan, values), kind, labels]
