"""Clock times, dates and durations, as names spell them."""

import re
from collections.abc import Sequence
from datetime import date

from cellmotion.core.errors import InputError

DAY = 86400
_SECONDS_IN = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": DAY}

_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_HOUR, _SIXTIETH = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_DATE = (
    rf"(?:{_YEAR}(?:[-_.y]{_MONTH}[-_.m]|{_MONTH}){_DAY}d?|{_DAY}[-.]{_DAY}[-.]{_YEAR}|{_DAY}{_DAY}20[1-4]\d"
    rf"|\d\d{_MONTH}\d\d(?=[-_T ]{_HOUR}{_SIXTIETH}{_SIXTIETH}(?!\d)))"
)
_FRACTION, _HALF_DAY = r"(?:[.s]\d{1,6})?", r"[ _]?[AaPp][Mm](?![A-Za-z])"
_TIME_OF_DAY = (
    rf"(?:\d\d?(?:[-_.:]{_SIXTIETH}){{1,2}}{_HALF_DAY}|{_HOUR}(?:(?:[-.:]{_SIXTIETH}){{2}}{_FRACTION}|:{_SIXTIETH}))"
)
_TIME_AFTER_DATE = (
    rf"(?:\d\d?(?:[-_.:]?{_SIXTIETH}){{1,2}}{_HALF_DAY}"
    rf"|{_HOUR}[-_.:h]?{_SIXTIETH}m?(?:[-_.:]?{_SIXTIETH}{_FRACTION}s?)?)"
)
_AMOUNT = r"(?:(?<![^_ /])-)?\d+(?:[.,p]\d+)? ?"
_UNIT = r"(?i:days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|hpf|hpi|ms)"
# A lone d or a capital after a number is too often something else: 3D, 10M.
_DURATION = (
    r"\d+d_?\d+h(?:\d+m(?:in)?)?(?:\d+s)?|\d+h_?\d+m(?:in)?(?:_?\d+s)?|\d+h\d\d|\d+m(?:in)?\d+s"
    rf"|{_AMOUNT}(?:{_UNIT}|[hHms])"
)

MOMENT = (
    rf"(?<!\d)(?:{_DATE}(?:(?:[-_T ]{{0,2}}| at ){_TIME_AFTER_DATE})?|{_TIME_OF_DAY})(?!\d)"
    rf"|(?<!\d)(?:{_DURATION})(?![A-Za-z\d])|(?<![A-Za-z])(?i:day)[_ ]?\d+(?:[-_ ]\d+h(?:\d+m(?:in)?)?(?![A-Za-z]))?"
)
BARE_TIME_OF_DAY = rf"{_HOUR}_?{_SIXTIETH}_?{_SIXTIETH}"
"""Digits that are a time only if a whole set of names shows it."""


def is_time_of_day(text: str) -> bool:
    return bool(re.fullmatch(f"{_TIME_OF_DAY}|{BARE_TIME_OF_DAY}", text))


def is_date(text: str) -> bool:
    return bool(re.fullmatch(_DATE, text))


def is_duration(text: str) -> bool:
    return not (re.match(_DATE, text) or is_time_of_day(text))


def seconds_of(texts: Sequence[str]) -> list[float]:
    """Of texts of one kind that `MOMENT` matches. Only their differences have a meaning.

    >>> seconds_of(["01d02h30m", "1.5h", "-10min"])
    [95400.0, 5400.0, -600.0]
    >>> first, second = seconds_of(["31-01-2026 11-50-00 PM", "01-02-2026 12-00-00 AM"])
    >>> second - first
    600.0
    """
    distinct = list(dict.fromkeys(texts))
    if is_duration(distinct[0]):
        seconds = list(map(_duration, distinct))
    elif is_time_of_day(distinct[0]):
        seconds = _across_midnight(list(map(_since_midnight, distinct)))
    else:
        dates = [found[0] if (found := re.match(_DATE, text)) else "" for text in distinct]
        times = (_since_midnight(text[len(day) :]) for text, day in zip(distinct, dates, strict=True))
        seconds = [DAY * day + time for day, time in zip(_days(dates), times, strict=True)]
    return list(map(dict(zip(distinct, seconds, strict=True)).__getitem__, texts))


def _duration(text: str) -> float:
    text = re.sub(r"(?<=\d)[,p](?=\d)", ".", text.lower())
    text = re.sub(r"^day\D?(\d+)", r"\1d", re.sub(r"(h\d\d)$", r"\1m", text))
    amounts = re.findall(r"(^-[\d.]+|[\d.]+) ?(ms|[dhms])", text)
    return float(sum(float(amount) * _SECONDS_IN[unit] for amount, unit in amounts))


def _since_midnight(text: str) -> float:
    if not (found := re.search(r"(\d\d?)\D?(\d\d)(?:\D?(\d\d)(?:[.s](\d+))?)?[^AaPp]*([AaPp]?)", text)):
        return 0.0
    hours, minutes, seconds, fraction, half = found.groups("")
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    return hour * 3600 + int(minutes) * 60 + float(f"{seconds or 0}.{fraction or 0}")


def _days(dates: list[str]) -> list[int]:
    """Whichever order of year, month and day puts them closest together."""
    readings = []
    year = "(?P<y>19..|20..)" if len(re.sub(r"\D", "", dates[0])) == 8 else "(?P<y>..)"
    for order in f"{year}(?P<m>..)(?P<d>..)", f"(?P<d>..)(?P<m>..){year}", f"(?P<m>..)(?P<d>..){year}":
        found = [re.fullmatch(order, re.sub(r"\D", "", text)) for text in dates]
        if all(one and 1 <= int(one["m"]) <= 12 for one in found):
            readings.append([date(int(f["y"]) or 2000, int(f["m"]), 1).toordinal() + int(f["d"]) for f in found if f])
    if not readings:
        raise InputError(f"Names hold dates such as {dates[0]} that fit no calendar. Say what they are with `pattern`.")
    return min(readings, key=lambda days: max(days) - min(days))


def _across_midnight(seconds: list[float]) -> list[float]:
    """Times of day, counted on from the end of the longest pause, which is when nothing was filmed."""
    moments = sorted(set(seconds))
    start = max(zip(moments, [moments[-1] - DAY, *moments], strict=False), key=lambda pair: pair[0] - pair[1])[0]
    return [second + DAY * (second < start) for second in seconds]
