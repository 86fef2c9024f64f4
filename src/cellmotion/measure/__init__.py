"""From label images and pixels to columns: the shape and the brightness of each cell."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
