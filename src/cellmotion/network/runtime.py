"""Running an ONNX graph: on a GPU or Apple's accelerator if the installed ONNX Runtime has one, and else on the CPU."""

import functools
import threading
from contextlib import nullcontext
from typing import Any

import numpy as np

from cellmotion.core.notices import inform, logger

_CPU = "CPUExecutionProvider"
_ACCELERATORS: dict[str, dict[str, str]] = {
    "CUDAExecutionProvider": {
        "use_tf32": "0",
        "cudnn_conv_algo_search": "HEURISTIC",
    },  # all digits; no search for each size
    "MIGraphXExecutionProvider": {},
    "DmlExecutionProvider": {},
    "CoreMLExecutionProvider": {"ModelFormat": "MLProgram"},
}
_TRIED_SIDE = 128  # pixels: a multiple of every network's stride
_ROUNDING = 0.02  # of an output's root mean square: the networks run in 8 bits
_one_at_a_time = threading.Lock()  # DirectML allows no more, and a GPU gains nothing by it


def run_onnx(content: bytes, batch: np.ndarray, threads: int = 1) -> np.ndarray:
    with _one_at_a_time:
        accelerated = _accelerated(content)
    with _one_at_a_time if accelerated else nullcontext():
        return _run(accelerated or cpu_session(content, threads), batch)


@functools.lru_cache(maxsize=6)
def cpu_session(content: bytes, threads: int) -> Any:
    return _session(content, threads, [_CPU])


@functools.lru_cache(maxsize=6)
def _accelerated(content: bytes) -> Any:
    """The first accelerator that starts, and agrees with the CPU on a trial image. A build may lack its driver."""
    import onnxruntime

    for name in filter(onnxruntime.get_available_providers().__contains__, _ACCELERATORS):
        reference = cpu_session(content, 1)
        shape = [size if isinstance(size, int) else _TRIED_SIDE for size in reference.get_inputs()[0].shape]
        trial = np.random.default_rng(0).random((1, *shape[1:]), np.float32)
        try:
            session = _session(content, 1, [(name, _ACCELERATORS[name]), _CPU])
            expected, got = _run(reference, trial), _run(session, trial)
        except Exception:
            logger.debug("%s does not start:", name, exc_info=True)
            continue
        if name in session.get_providers() and np.linalg.norm(got - expected) <= _ROUNDING * np.linalg.norm(expected):
            inform(f"The network runs on {name.removesuffix('ExecutionProvider')}.")
            return session
    return None


def _session(content: bytes, threads: int, providers: list[Any]) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would plan a new block of memory for each size of input
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(content, options, providers=providers)


def _run(session: Any, batch: np.ndarray) -> np.ndarray:
    return np.asarray(session.run(None, {"image": np.ascontiguousarray(batch)})[0])
