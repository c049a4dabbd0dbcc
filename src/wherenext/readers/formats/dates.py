"""Dates and times as they are written in different countries."""

import datetime
import re
from collections.abc import Iterable

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_TIME = re.compile(
    r"(?:^|[ T,]+)(\d{1,2}):(\d\d)(?::\d\d(?:\.\d+)?)?\s*([ap]m)?\s*(?:[a-z]{1,4}|[-+]\d\d:?\d\d)?$", re.I
)
_NUMERIC = re.compile(r"(\d{1,2})([-/.])\s?(\d{1,2})[-/.]\s?(\d{4}|\d\d)")
UNSETTLED = r"^\d\d/\d\d/\d{4}"
"""How a date is left when nothing tells its day from its month."""


def date_order(texts: Iterable[str]) -> str:
    """'dmy' or 'mdy' if some of the dates can only be read so, or else "".

    >>> date_order(["03/04/2024", "13/04/2024"]), date_order(["03/04/2024"])
    ('dmy', '')
    """
    found = [parts for text in texts if (parts := _NUMERIC.match(text))]
    day_first, month_first = (any(int(parts[at]) > 12 for parts in found) for at in (1, 3))
    if day_first != month_first:
        return "dmy" if day_first else "mdy"
    return "dmy" if found and all(parts[2] == "." for parts in found) else ""


def read_date(text: str, order: str) -> str:
    """A date as 2024-04-03, with its time of day if it has one. What is no date stays as it is.

    >>> read_date("3-Apr-24", ""), read_date("4/3/2024 2:05 PM", "mdy"), read_date("45385", ""), read_date("4/3/24", "")
    ('2024-04-03', '2024-04-03 14:05', '2024-04-03', '04/03/2024')
    """
    clock = _TIME.search(text) if len(text) < 100 else None
    try:
        day = _day(text[: clock.start()] if clock else text, order)
    except ValueError:
        return text
    return f"{day} {read_time(clock[0].strip(' T,')) if clock else ''}".strip()


def read_time(text: str) -> str:
    """A time of day as 14:05, or "" for midnight, which programs write where there is none."""
    clock = _TIME.search(re.sub(r"^(\d)?[,. ]?(\d)(\d\d)(?:[.,]0)?$", r"\1\2:\3", text[:100]))
    if clock is None:
        return ""
    hour = int(clock[1]) % 12 + 12 * (clock[3].lower() == "pm") if clock[3] else int(clock[1])
    return f"{hour:02}:{clock[2]}".replace("00:00", "")


def _day(text: str, order: str) -> str:
    if parts := re.fullmatch(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})", text) or re.fullmatch(
        r"(\d{4})(\d\d)(\d\d)", text
    ):
        return _iso(*parts.groups())
    if re.fullmatch(r"[2-6]\d{4}(\.\d+)?", text):  # A spreadsheet's count of days.
        moment = datetime.datetime(1899, 12, 30) + datetime.timedelta(minutes=round(float(text) * 1440))
        return f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if parts := _NUMERIC.fullmatch(text):
        first, _, second, year = parts.groups()
        order = "dmy" if int(first) > 12 else "mdy" if int(second) > 12 or int(first) == int(second) else order
        if not order:
            return f"{int(first):02}/{int(second):02}/{_iso(year, first, second)[:4]}"
        return _iso(year, second, first) if order == "dmy" else _iso(year, first, second)
    months = [_MONTHS.index(word[:3]) + 1 for word in re.findall(r"[a-z]{3,}", text.lower()) if word[:3] in _MONTHS]
    numbers = re.findall(r"\d+", text)
    if len(months) != 1 or len(numbers) != 2 or max(map(len, numbers)) > 4:
        raise ValueError(text)
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _iso(year, str(months[0]), day)


def _iso(year: str, month: str, day: str) -> str:
    century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900
    return datetime.date(century + int(year), int(month), int(day)).isoformat()
