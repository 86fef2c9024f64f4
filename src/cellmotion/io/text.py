"""Opening files that may be compressed, and text in any usual encoding."""

import bz2
import gzip
import lzma
import re
from pathlib import Path
from typing import IO, Any, cast

from cellmotion.core.errors import InputError, reading

MOST_BYTES = 8 * 2**30
COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_NO_WESTERN_WORD = re.compile(r"[^\x00-\x7f]{3}|(?<![A-Za-z])[^\x00-\x7f]{2}|[^\x00-\x7f]{2}(?![A-Za-z])")


def opened(path: Path, mode: str = "rb") -> IO[bytes]:
    """Through the compression that the name ends in, if any."""
    return cast(IO[bytes], COMPRESSED.get(path.suffix.lower(), open)(path, mode))


def read_utf8(path: Path) -> bytes:
    """The text of a file in any usual encoding, as UTF-8 without a byte-order mark."""
    with reading(path):
        if path.stat().st_size > (MOST_BYTES / 10 if path.suffix.lower() in COMPRESSED else MOST_BYTES):
            raise InputError(f"{path} holds over {MOST_BYTES >> 30} GB of text. Split it by movie, or use Parquet.")
        with opened(path) as file:
            data: bytes = file.read()
    if data.isascii():
        return data
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise InputError(f"{path} is not a text table. Save it as CSV in UTF-8.")
    return match.output()


def read_text(path: Path) -> str:
    return read_utf8(path).decode()


def refuse_other_alphabets(path: Path) -> None:
    """For files whose words matter. Text that is not Unicode is read as Western European, which GBK is not."""
    text, stored = read_text(path), path.read_bytes()
    if text.encode() not in stored and b"\0" not in stored and _NO_WESTERN_WORD.search(text):
        raise InputError(f"{path} is in a regional encoding that it does not name. Save it as CSV in UTF-8.")
