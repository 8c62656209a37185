"""The time column of a table, in the spellings that loggers and spreadsheets give it."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from barnowl.records import Floats
from barnowl.tables import Row

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?")
_MINUTES_SECONDS = re.compile(r"(\d\d?):(\d\d[.,]\d+)")  # what Excel makes of a time with a fraction
_STARTS_WITH_CLOCK = re.compile(r"\d\d?:\d\d")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-])(\d\d?)\2\d\d")
_EXIF_DATE = re.compile(r"^(\d{4}):(\d\d):(\d\d)")
_UNIX_TIMES_S = (1e9, 4e9)
_SPREADSHEET_DAYS = (36_526, 73_050)  # the years 2000 to 2099
_SPREADSHEET_DAYS_AT_1970 = 25_569
_DAY_S = 86_400
_NO_DATE = datetime(1970, 1, 1, tzinfo=UTC)


def read_times(rows: Sequence[Row], column: str) -> tuple[Floats, bool]:
    """Each row's time in seconds, and whether they are UTC. A time without a zone is taken as UTC."""
    for row in rows:
        if not row[column]:
            raise row.error(f"{column} is empty; fill it in or delete the row")
    if all(_NUMBER.fullmatch(row[column]) for row in rows):
        return _from_numbers(np.array([row.number(column) for row in rows], float))
    if all(matches := [_MINUTES_SECONDS.fullmatch(row[column]) for row in rows]):
        seconds = [60 * int(match[1]) + float(match[2].replace(",", ".")) for match in matches if match]
        return np.unwrap(seconds, period=3600), False
    day_first = _is_day_first(rows, column)
    times_s = np.array([_parse(row, column, day_first).timestamp() for row in rows])
    if _STARTS_WITH_CLOCK.match(rows[0][column]) and times_s.max() < 2 * _DAY_S:
        return np.unwrap(times_s, period=_DAY_S), False
    for row, time_s in zip(rows, times_s - np.median(times_s), strict=True):
        if abs(time_s) > _DAY_S:
            raise row.error(f"{column} {row[column]!r} is more than a day from the other rows; correct it")
    # A spreadsheet dates a bare time of day to 1899, and a clock that was never set to 1970, 1980 or 2000.
    return times_s, _could_be_utc(times_s.min())


def spread_repeats(times_s: Floats) -> Floats:
    """Sorted times that were cut to whole seconds or minutes share out the interval up to the next one."""
    distinct_s, first, counts = np.unique(times_s, return_index=True, return_counts=True)
    step_s = np.diff(distinct_s).min() if len(distinct_s) > 1 else 1.0
    ranks = np.arange(len(times_s)) - np.repeat(first, counts)
    spread_s: Floats = times_s + step_s * ranks / np.repeat(counts, counts)
    return spread_s


def _could_be_utc(time_s: float) -> bool:
    return _UNIX_TIMES_S[0] < float(time_s) < _UNIX_TIMES_S[1]


def _from_numbers(values: Floats) -> tuple[Floats, bool]:
    for per_second in (1, 1e3, 1e6, 1e9):
        if _could_be_utc(values.min() / per_second):
            return values / per_second, True
    if _SPREADSHEET_DAYS[0] < values.min() < _SPREADSHEET_DAYS[1] and np.ptp(values) < 0.5:
        return (values - _SPREADSHEET_DAYS_AT_1970) * _DAY_S, True
    return values, False


def _is_day_first(rows: Sequence[Row], column: str) -> bool:
    dates = [(row, match) for row in rows if (match := _DAY_AND_MONTH.match(row[column]))]
    if any(int(match[1]) > 12 or match[2] == "." for _, match in dates):
        return True
    if not any(int(match[3]) > 12 for _, match in dates):
        for row, match in dates:
            if int(match[1]) != int(match[3]):
                raise row.error(f"{row[column]!r} may be day/month or month/day; write the year first (2027-01-31)")
    return False


def _parse(row: Row, column: str, day_first: bool) -> datetime:
    text = _EXIF_DATE.sub(r"\1-\2-\3", row[column])
    try:
        if ":" not in text:
            raise ValueError(text)
        moment = parser.parse(text, default=_NO_DATE, dayfirst=day_first and not text[:4].isdigit())
    except ValueError, OverflowError:
        raise row.error(f"{column} is {row[column]!r}; write a time such as 2027-01-31 21:05:09.250") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
