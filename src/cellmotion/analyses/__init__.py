"""The analyses of one movie's tracks. Each is a unit that says whether it applies, and gives tables and a summary."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
