"""The maps that a detector's network draws, by their place among its outputs. A network may stop after any of them."""

from typing import Literal, get_args

PEAK = 0
"""The logit of a Gaussian peak of height 1 on the centre of each cell."""
SIZE = 1
"""The logarithm of the cell's width over `UNIT_DIAMETER`. A width is that of a disk of the same area."""
INSIDE = 2
"""The logit of lying in a cell."""
FLOW = slice(3, 5)
"""The direction, as (y, x), of a path to the centre that stays within the cell (Stringer et al. 2021)."""
KIND = slice(5, 9)
"""The logits of `KINDS`."""

UNIT_DIAMETER = 16.0

Kind = Literal["bright nuclei", "dark nuclei", "cells in transmitted light", "bright cells"]
KINDS: tuple[Kind, ...] = get_args(Kind)
