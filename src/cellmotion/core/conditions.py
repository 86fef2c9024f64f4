"""A condition on the columns of a table, such as `speed > 0.1 and duration >= 60`. It is parsed, and never run."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import reduce
from typing import Any

import numpy as np

from cellmotion.core.errors import InputError

LONGEST = 1000  # characters
_OPERATIONS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Not: np.logical_not,
    ast.And: np.logical_and, ast.Or: np.logical_or,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip
_NODES = (ast.Expression, ast.BoolOp, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Name, ast.Load, ast.Constant, ast.Call)
_SPELLINGS = {
    r"&&?|\band\b": " and ", r"\|\|?|\bor\b": " or ", r"\bnot\b": " not ", r"(?<![<>=!])=(?!=)": "==",
    "≥": ">=", "≤": "<=", "≠": "!=", r"\btrue\b": "True", r"\bfalse\b": "False",
}  # fmt: skip
_ADVICE = "write comparisons such as speed > 0.1, joined by and, or and not"


def column_key(name: str) -> str:
    """Letter case and punctuation do not count in a column's name."""
    return re.sub(r"\W+", "_", name).strip("_").casefold()


@dataclass(frozen=True)
class Condition:
    """A comparison with an unknown value is false. A column `mean_area` may be called `area`.

    >>> cells = {"speed": np.array([1, 2, 3]), "divides": np.array([False, False, True])}
    >>> Condition.parse("1 < speed <= 3 AND NOT divides").holds(cells)
    array([False,  True, False])
    """

    text: str
    tree: ast.Expression

    @classmethod
    def parse(cls, text: str) -> Condition:
        """Raises a ValueError that says how to write one."""
        if len(text) > LONGEST:
            raise ValueError(f"keep it under {LONGEST} characters")
        parts = re.split(r"""("[^"]*"|'[^']*')""", text)
        for pattern, meant in _SPELLINGS.items():
            parts[::2] = [re.sub(pattern, meant, part, flags=re.IGNORECASE) for part in parts[::2]]
        try:
            tree = ast.parse("".join(parts).strip(), mode="eval")
        except SyntaxError, RecursionError, MemoryError:
            raise ValueError(f"{_ADVICE}, with no units") from None
        for node in ast.walk(tree):
            if isinstance(node, ast.Tuple):
                raise ValueError("write decimals with a point, and join conditions with 'and'")
            is_other_call = isinstance(node, ast.Call) and (ast.unparse(node.func), len(node.args)) != ("abs", 1)
            if is_other_call or not isinstance(node, (*_NODES, *_OPERATIONS)):
                raise ValueError(_ADVICE)
        return cls(text, tree)

    @property
    def names(self) -> set[str]:
        return {column_key(node.id) for node in ast.walk(self.tree) if isinstance(node, ast.Name)} - {"abs"}

    @property
    def parts(self) -> list[Condition]:
        """Those that `and` joins."""
        top = self.tree.body
        own = top.values if isinstance(top, ast.BoolOp) and isinstance(top.op, ast.And) else [top]
        return [Condition(ast.unparse(part), ast.Expression(part)) for part in own]

    def lacks(self, columns: Mapping[str, Any]) -> set[str]:
        return self.names - set(_by_key(columns))

    def holds(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        if unknown := sorted(self.lacks(columns)):
            close = get_close_matches(unknown[0], list(columns), 1)
            remedy = (
                f"Did you mean '{close[0]}'?"
                if close
                else f"Put any text in quotes, or choose from: {', '.join(columns)}."
            )
            raise InputError(f"`keep` names '{unknown[0]}', which is no column of per_track.csv. {remedy}")
        try:
            with np.errstate(all="ignore"):
                result = _truth(_value(self.tree.body, _by_key(columns)))
        except (TypeError, ArithmeticError) as error:
            raise InputError(
                f"`keep` cannot judge '{self.text}'. Compare each column with a value of its own kind."
            ) from error
        return np.broadcast_to(result, len(next(iter(columns.values()))))


def _by_key(columns: Mapping[str, Any]) -> dict[str, Any]:
    keyed = {column_key(name): values for name, values in columns.items()}
    return {name.removeprefix("mean_"): values for name, values in keyed.items()} | keyed


def _truth(values: Any) -> np.ndarray:
    """A column of 0, 1 and unknowns may stand alone."""
    values = np.asarray(values)
    if values.dtype != bool and not np.isin(np.nan_to_num(values), (0, 1)).all():
        raise TypeError
    return np.asarray(values == 1)


def _value(node: ast.expr, columns: Mapping[str, np.ndarray]) -> Any:
    match node:
        case ast.Constant(value=str() as text):
            return np.array(text)
        case ast.Constant(value=int() | float() as number):
            return np.float64(number)
        case ast.Name(id=name) if column_key(name) in columns:
            return columns[column_key(name)]
        case ast.Call(args=[argument]):
            return np.abs(_value(argument, columns))
        case ast.UnaryOp(op=op, operand=operand):
            value = _value(operand, columns)
            return _OPERATIONS[type(op)](_truth(value) if isinstance(op, ast.Not) else value)
        case ast.BinOp(left=left, op=op, right=right):
            return _OPERATIONS[type(op)](*(np.asarray(_value(one, columns)) * 1.0 for one in (left, right)))
        case ast.BoolOp(op=op, values=parts):
            return reduce(_OPERATIONS[type(op)], (_truth(_value(part, columns)) for part in parts))
        case ast.Compare(left=first, ops=ops, comparators=others):
            values = [_value(one, columns) for one in (first, *others)]
            if len({one.dtype.kind in "UO" for one in values}) > 1:
                raise TypeError
            results = (
                _OPERATIONS[type(op)](a, b) & (a == a) & (b == b)
                for op, a, b in zip(ops, values, values[1:], strict=False)
            )
            return reduce(np.logical_and, results)
    raise TypeError
