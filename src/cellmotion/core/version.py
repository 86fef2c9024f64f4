"""The version of the package, and that of the files it writes."""

from cellmotion.core.errors import InputError

__version__ = "0.2.0.dev0"
FORMAT_VERSION = 1


def refuse_newer(format_version: int, what: object) -> None:
    if format_version > FORMAT_VERSION:
        raise InputError(f"{what} comes from a newer cellmotion. Upgrade to use it.")
