"""The version of the package, and that of the files it writes."""

__version__ = "0.1.0"
FORMAT_VERSION = 1
