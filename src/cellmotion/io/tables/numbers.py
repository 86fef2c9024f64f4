"""Numbers as people and spreadsheets write them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cellmotion.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

BLANKS = ["", "NA", "N/A", "n/a", "NaN", "nan", "None", "null", "NULL", "#N/A", "<NA>", "-"]
_THIN_SEPARATORS = "\u00a0\u202f'\u2019"


def parse_numbers(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The column as floats, and a mask of the cells that hold something other than a number or a blank."""
    import pandas as pd

    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), bool)
    text = column.astype("string").str.strip().fillna("")
    blank = text.isin(BLANKS).to_numpy(bool)
    text = text.str.replace(f"[{_THIN_SEPARATORS}]", "", regex=True)
    text = _with_decimal_points(text, str(column.name))
    valid = text.str.fullmatch(r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[iI]nf(inity)?)").to_numpy(bool)
    values = np.full(len(text), np.nan)
    values[valid] = text[valid].to_numpy(object).astype(np.float64)
    return values, ~valid & ~blank


def _with_decimal_points(text: pd.Series, name: str) -> pd.Series:
    """One column has one decimal mark, so a mark that is used otherwise groups thousands."""
    text = text.str.replace("−", "-")
    commas, points = (text[text.str.contains(mark, regex=False)] for mark in ",.")
    if commas.empty:
        return text
    grouping_comma = commas.str.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?").all()
    grouping_point = points.str.fullmatch(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?").all()
    if grouping_comma and not grouping_point:
        return text.str.replace(",", "")
    if grouping_comma and (not points.empty or text.str.fullmatch(r"\d{3}").any()):
        raise InputError(
            f"In column '{name}', row {commas.index[0]}, '{commas.iloc[0]}' could have a decimal comma or a "
            "thousands separator. Save the file without thousands separators."
        )
    return (text.str.replace(".", "", regex=False) if grouping_point else text).str.replace(",", ".")


def numbers(column: pd.Series, *, required: bool = False, whole: bool = False) -> np.ndarray:
    """The column as floats, with NaN for blanks. Messages name the row by the column's index."""
    values, wrong = parse_numbers(column)
    if wrong.any():
        row = int(np.argmax(wrong))
        raise InputError(f"Row {column.index[row]} has '{column.iloc[row]}' for {column.name}. Put a number there.")
    if required and not (finite := np.isfinite(values)).all():
        raise InputError(f"Row {column.index[np.argmin(finite)]} has no {column.name}. Fill it in or remove the row.")
    if (
        whole
        and column.dtype.kind != "i"
        and (broken := (np.abs(values - np.rint(values)) > 0) | (np.abs(values) > 2**53)).any()
    ):
        row = int(np.argmax(broken))
        raise InputError(f"Row {column.index[row]} has {values[row]:g} for {column.name}. Put a whole number there.")
    return values
