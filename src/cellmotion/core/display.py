"""How results show themselves: one line as `repr`, and a small table in a notebook."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from cellmotion.core.readable import readable

if TYPE_CHECKING:
    import pandas as pd

PREVIEW_ROWS = 8
_LONGEST_REPR = 200


class Displayed:
    """A dataclass that inherits this must say `repr=False`."""

    def _headline(self) -> str:
        """What it holds, in a few words."""
        raise NotImplementedError

    def _facts(self) -> Mapping[str, Any]:
        return {}

    def _preview(self) -> pd.DataFrame | None:
        """A table of which the first rows are shown."""
        return None

    def __repr__(self) -> str:
        headline = self._headline()
        shortened = headline if len(headline) <= _LONGEST_REPR else headline[:_LONGEST_REPR] + "..."
        return f"<{type(self).__name__}: {shortened}>"

    def _repr_html_(self) -> str:
        parts = [f"<p><strong>{type(self).__name__}</strong>: {escape(self._headline())}</p>"]
        if facts := self._facts():
            rows = (f"<tr><th>{escape(name)}</th><td>{escape(_text(value))}</td></tr>" for name, value in facts.items())
            parts.append(f"<table>{''.join(rows)}</table>")
        if (table := self._preview()) is not None:
            parts.append(table.head(PREVIEW_ROWS).to_html(index=False, escape=True, na_rep="", float_format=readable))
        return f"<div>{''.join(parts)}</div>"


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} {_text(inner)}" for name, inner in value.items())
    return ", ".join(map(readable, value)) if isinstance(value, list | tuple) else readable(value)
