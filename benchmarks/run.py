"""Time and score cellmotion beside its peers: python benchmarks/run.py [NAME...]

Every function without arguments in a bench_*.py file is a benchmark. A NAME selects a file or a function.
Comparisons with a peer use one thread on each side.
"""

import importlib
import inspect
import logging
import os
import sys
import warnings
from pathlib import Path

from harness import SkippedError

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
logging.disable()
warnings.simplefilter("ignore")

for file in sorted(Path(__file__).parent.glob("bench_*.py")):
    module, group = importlib.import_module(file.stem), file.stem.removeprefix("bench_")
    for name, function in list(vars(module).items()):
        ours = inspect.isfunction(function) and function.__module__ == file.stem and not name.startswith("_")
        if ours and (len(sys.argv) == 1 or {group, name} & set(sys.argv[1:])):
            print(f"{group} {name}: {function.__doc__}", flush=True)
            try:
                function()
            except SkippedError as reason:
                print(f"  skipped: {reason}")
