"""Deciding which axis of a stack is time, depth, channel or position."""

from dataclasses import replace

from cellmotion.core.errors import InputError
from cellmotion.core.notices import notify
from cellmotion.io.movies.stack import AXIS_LETTERS, COLOUR, UNKNOWN, Stack
from cellmotion.io.names.roles import MOST_CHANNELS

_NARROWEST_IMAGE = 5


def with_axes(stack: Stack, given: str | None) -> tuple[Stack, str]:
    if given and stack.in_one_run and len(given) < sum(n > 1 for n in stack.shape):
        stack = stack.in_one_run
    return stack, resolve_axes(stack, given)


def resolve_axes(stack: Stack, given: str | None) -> str:
    """A letter for each axis of the stack. Axes of length 1, other than Y and X, get a dot."""
    if given:
        return _given(stack, given.upper())
    axes = "".join(a if n > 1 or a in "YX" else "." for a, n in zip(stack.axes, stack.shape, strict=True))
    extra = [a for a in axes if a not in ".YX" + COLOUR]
    if "Y" not in axes and "Z" in axes:  # an xz scan is a plane like any other
        return resolve_axes(replace(stack, axes=axes.replace("Z", "Y")), None)
    if UNKNOWN in axes:
        narrow = stack.shape[axes.index("X")] < _NARROWEST_IMAGE
        if narrow or "T" in axes or axes.count(UNKNOWN) > 1:
            raise _ambiguous(stack, axes, narrow)
        return axes.replace(UNKNOWN, "T")
    if extra == ["C"] and stack.shape[axes.index("C")] > MOST_CHANNELS and not any(stack.channels):
        notify(f"{stack.name}: its only extra axis is tagged as channels, and is read as time. "
               f"If it is one image, give `axes='{axes.replace('.', '')}'`.")  # fmt: skip
        return axes.replace("C", "T")
    if "Z" in extra and "T" not in extra:
        as_time, as_depth = axes.replace("Z", "T").replace(".", ""), axes.replace(".", "")
        if extra == ["Z"]:
            notify(f"{stack.name}: its only extra axis is tagged as depth, and is read as time. "
                   f"If it is one 3D image, give `axes='{as_depth}'`.")  # fmt: skip
            return axes.replace("Z", "T")
        notify(f"{stack.name} is read as one 3D image. If its depth is really time, give `axes='{as_time}'`.")
    return axes


def _ambiguous(stack: Stack, axes: str, narrow: bool) -> InputError:
    shape = tuple(n for a, n in zip(axes, stack.shape, strict=True) if a != ".")
    lead = len(shape) - 2 - (narrow or COLOUR in axes)
    tail = "YXC" if narrow else "YX" + COLOUR * (COLOUR in axes)
    examples = dict.fromkeys(order[:lead] + tail for order in ("TCZP", "TZCP"))
    if stack.in_one_run:
        examples["T" + tail] = None
    return InputError(
        f"{stack.name} has shape {shape} and does not say what each axis is. Name them with `axes`, "
        f"such as {' or '.join(examples)} (T time, C channel, Z depth, P position)."
    )


def _given(stack: Stack, given: str) -> str:
    real = [n > 1 or a in "YX" for a, n in zip(stack.axes, stack.shape, strict=True)]
    if set(given) - set(AXIS_LETTERS) or len(set(given)) < len(given) or not {"Y", "X"} <= set(given):
        raise InputError(f"`axes` cannot be '{given}': use Y, X and any of T, C, Z and P, each once.")
    if len(given) == len(real):
        return "".join(a if n > 1 or a in "YX" else "." for a, n in zip(given, stack.shape, strict=True))
    if len(given) != sum(real):
        shape = tuple(n for n, keep in zip(stack.shape, real, strict=True) if keep)
        raise InputError(f"{stack.name} has shape {shape}, so `axes` needs {len(shape)} letters, not '{given}'.")
    letters = iter(given)
    return "".join(next(letters) if keep else "." for keep in real)
