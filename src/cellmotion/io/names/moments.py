"""Clock times, dates and durations, as names spell them."""

import functools
import re
from datetime import date

DAY = 86400
_SECONDS_IN = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": DAY}

_DATE = r"(?:19|20)\d\d(?:[-_.y](?:0[1-9]|1[0-2])[-_.m]|0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])d?"
_HOUR, _SIXTIETH = r"(?:[01]\d|2[0-3])", r"[0-5]\d"
_TIME_AFTER_DATE = rf"{_HOUR}(?:[-_.:h]{_SIXTIETH}m?(?:[-_.:]?{_SIXTIETH}s?)?|{_SIXTIETH}(?:{_SIXTIETH})?)"
_TIME_OF_DAY = rf"{_HOUR}(?:(?:[-.:]{_SIXTIETH}){{2}}|:{_SIXTIETH})"
_AMOUNT = r"\d+(?:\.\d+)? ?"
_UNIT = r"(?i:days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|hpf|hpi|ms)"
# A lone d or a capital after a number is too often something else: 3D, 10M.
_DURATION = (
    r"\d+d\d+h(?:\d+m(?:in)?)?(?:\d+s)?|\d+h_?\d+m(?:in)?(?:_?\d+s)?|\d+h\d\d|\d+m(?:in)?\d+s"
    rf"|{_AMOUNT}(?:{_UNIT}|[hHms])"
)

MOMENT = (
    rf"(?<!\d)(?:{_DATE}(?:[-_T ]{{0,2}}{_TIME_AFTER_DATE})?|{_TIME_OF_DAY})(?!\d)"
    rf"|(?<!\d)(?:{_DURATION})(?![A-Za-z\d])|(?<![A-Za-z])(?i:day)[_ ]?\d+"
)


def is_time_of_day(text: str) -> bool:
    return bool(re.fullmatch(_TIME_OF_DAY, text))


def is_date(text: str) -> bool:
    return bool(re.fullmatch(_DATE, text))


def is_duration(text: str) -> bool:
    return not (re.match(_DATE, text) or is_time_of_day(text))


@functools.lru_cache(maxsize=2**16)
def seconds_of(text: str) -> float:
    """Of text that `MOMENT` matches. Only differences between two of one kind have a meaning.

    >>> seconds_of("01d02h30m"), seconds_of("1.5h"), seconds_of("2026y01m02d_00h10m") - seconds_of("2026-01-01")
    (95400.0, 5400.0, 87000.0)
    """
    if not is_duration(text):
        digits, days = re.sub(r"\D", "", text), 0
        if not is_time_of_day(text):
            days = date(int(digits[:4]), int(digits[4:6]), 1).toordinal() + int(digits[6:8])
            digits = digits[8:]
        hours, minutes, seconds = (int(digits[k : k + 2] or 0) for k in (0, 2, 4))
        return float(days * DAY + hours * 3600 + minutes * 60 + seconds)
    text = re.sub(r"^day\D?(\d+)", r"\1d", re.sub(r"(h\d\d)$", r"\1m", text.lower()))
    amounts = re.findall(r"([\d.]+) ?(ms|[dhms])", text)
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in amounts)


def across_midnight(seconds: list[float]) -> list[float]:
    """Times of day, counted on from the end of the longest pause, which is when nothing was filmed."""
    moments = sorted(set(seconds))
    start = max(zip(moments, [moments[-1] - DAY, *moments], strict=False), key=lambda pair: pair[0] - pair[1])[0]
    return [second + DAY * (second < start) for second in seconds]
