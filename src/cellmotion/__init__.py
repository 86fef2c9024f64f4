"""From time-lapse microscopy to cell tracks, and from tracks to answers about collective motion.

Names are imported on first use, so that `import cellmotion` costs nothing. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
