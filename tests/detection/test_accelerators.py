"""An accelerator is used only if it starts and agrees with the CPU. A CPU session in disguise stands for one."""

import numpy as np
import onnxruntime
import pytest

import cellmotion as cm
from cellmotion.network import runtime

CUDA = "CUDAExecutionProvider"


@pytest.mark.parametrize(("state", "is_used"), [("sound", True), ("no driver", False), ("wrong", False)])
def test_an_accelerator(monkeypatch, state, is_used):
    real, runs, frame = onnxruntime.InferenceSession, [], cm.synth(frames=1, size=(100, 100), count=8).movie[0]
    expected = cm.detect(frame)

    class Disguised:
        def __init__(self, content, options):
            if state == "no driver":
                raise RuntimeError("libcudnn.so: cannot open shared object file")
            # Unoptimised, the graph runs in floating point, as it does on a GPU.
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            self.session = real(content, options, providers=["CPUExecutionProvider"])

        def get_providers(self):
            return [CUDA]

        def run(self, names, inputs):
            runs.append(inputs["image"].shape[-1] != 128)
            return [self.session.run(names, inputs)[0] * (0.5 if state == "wrong" else 1)]

    def session(content, options, providers):
        return Disguised(content, options) if providers[0][0] == CUDA else real(content, options, providers=providers)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setattr(runtime, "_accelerated", runtime.functools.cache(runtime._accelerated.__wrapped__))
    np.testing.assert_allclose(cm.detect(frame).position, expected.position, atol=0.1)
    assert any(runs) == is_used
