"""Making a network run in 8-bit integers, which takes about half the time. Importing this module needs `onnx`."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[np.ndarray]) -> None:
        self._inputs = ({"image": np.ascontiguousarray(batch, np.float32)} for batch in batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._inputs, None)


def quantised(content: bytes, batches: Iterable[np.ndarray]) -> bytes:
    """`batches` are typical inputs, which give the range of each layer's values.

    The file keeps the exact weights, so that training can go on from them; they are rounded when it is loaded.
    """
    graph = onnx.load_from_string(content)
    convolutions = [node.name for node in graph.graph.node if node.op_type == "Conv"]
    quantization.quant_utils.add_pre_process_metadata(graph)  # the export has folded all there is to fold
    with tempfile.TemporaryDirectory() as folder:
        exact, rounded = Path(folder, "exact.onnx"), Path(folder, "rounded.onnx")
        onnx.save(graph, exact)
        quantization.quantize_static(
            exact,
            rounded,
            _Examples(batches),
            op_types_to_quantize=["Conv", "Relu", "MaxPool", "Resize", "Concat"],
            nodes_to_exclude=[convolutions[0], convolutions[-1]],  # faint pixels and sub-pixel peaks need every digit
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # with 7-bit weights, no processor's sums overflow, so all give the same result
            extra_options={"AddQDQPairToWeight": True, "QuantizeBias": False},
        )
        return rounded.read_bytes()
