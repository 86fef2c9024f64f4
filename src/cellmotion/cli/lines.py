"""Between keywords and the text of a command line, for programs that offer both."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from typing import Any

from cellmotion.core.errors import InputError
from cellmotion.core.spelling import flag


def command_line(*words: object, **options: Any) -> str:
    """The command that does what a call with those keywords does, quoted for this system's shell.

    Parameters
    ----------
    words : str or path
        The command and its arguments.
    **options
        None is left out.

    Examples
    --------
    >>> command_line("run", "movie.tif", out="results", channel=[0, 2], wound=False)
    'cellmotion run movie.tif --out results --channel 0,2 --no-wound'
    """
    parts = command_words(*words, **options)
    return subprocess.list2cmdline(parts) if os.name == "nt" else shlex.join(parts)


def command_words(*words: object, **options: Any) -> list[str]:
    """As `command_line`, but as the list that `subprocess` takes.

    Parameters
    ----------
    words : str or path
        The command and its arguments.
    **options
        None is left out.

    Examples
    --------
    >>> command_words("run", "my movie.tif", fresh=True)
    ['cellmotion', 'run', 'my movie.tif', '--fresh']
    """
    parts = ["cellmotion", *map(str, words)]
    for name, value in options.items():
        if isinstance(value, bool):
            parts.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, Mapping):
            parts += [flag(name), ",".join(f"{key}={inner}" for key, inner in value.items())]
        elif value is not None:
            parts += [flag(name), ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)]
    return parts


def parse_options(text: str) -> dict[str, Any]:
    """The keywords for options that are written as on the command line. The function that gets them checks them.

    Parameters
    ----------
    text : str

    Examples
    --------
    >>> parse_options("--axes TYX --min-length=5 --no-wound --keep 'speed > 1'")
    {'axes': 'TYX', 'min_length': '5', 'wound': False, 'keep': 'speed > 1'}
    """
    try:
        words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"The options cannot be read: {str(error).lower()}. Check their quotes.") from error
    options: dict[str, Any] = {}
    while words:
        if not (word := words.pop(0)).startswith("--"):
            raise InputError(f"'{word}' is no option. Write each as --name VALUE, with quotes around any spaces.")
        name, has_value, value = word[2:].partition("=")
        name = name.replace("-", "_")
        if has_value or (words and not words[0].startswith("--")):
            value = value if has_value else words.pop(0)
            options[name] = int(value) if name == "workers" and value.isdecimal() else value
        else:
            options[name.removeprefix("no_")] = not name.startswith("no_")
    return options
