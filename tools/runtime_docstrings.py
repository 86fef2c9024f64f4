"""For mkdocstrings. The keywords' docs are made from their settings on import, so the source alone lacks them."""

import inspect
from typing import Any

import griffe

import cellmotion as cm

_PUBLIC = {f"{one.__module__}.{one.__name__}": one for name in cm.__all__ if callable(one := getattr(cm, name))}


class RuntimeDocstrings(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.path in _PUBLIC and obj.docstring:
            obj.docstring.value = inspect.cleandoc(_PUBLIC[obj.path].__doc__)
