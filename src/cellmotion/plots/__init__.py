"""One function per figure, taking a result and optional Axes, and returning the Axes.

>>> import cellmotion as cm
>>> cm.plots.curves([0, 1], {"": [3, 4]}, "time", "cells").get_ylabel()
'cells'
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
