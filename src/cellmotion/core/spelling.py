"""Messages are written for Python, with keywords in backticks. The command line and the reports respell them."""

import re

_KEYWORD = re.compile(r"`(cm\.)?([A-Za-z_]\w*)(?:=([^`]+))?`")


def flag(keyword: str) -> str:
    """The command-line option for a keyword."""
    return "--" + keyword.replace("_", "-")


def as_options(message: str) -> str:
    """The message as a user of the command line should read it.

    Parameters
    ----------
    message : str
        Of an `InputError`, or from the logger.

    Examples
    --------
    >>> as_options("Lower `max_distance`, or give `axes='TYX'` and `wound=False` to `cm.run`.")
    "Lower --max-distance, or give --axes TYX and --no-wound to 'cellmotion run'."
    """

    def respelled(match: re.Match[str]) -> str:
        is_function, name, value = match.groups()
        if is_function:
            return f"'cellmotion {name}'"
        if value in (None, "True"):
            return flag(name)
        return flag(f"no_{name}") if value == "False" else flag(name) + " " + value.strip("'")

    return _KEYWORD.sub(respelled, message)
