"""Between PyTorch networks and model files. Importing this module needs the `train` extra."""

import copy
import io
import warnings
from collections.abc import Iterable

import numpy as np
import onnx
import torch

from cellmotion.network.model import CARD_KEY, UNSIGNED, Model, ModelCard, signed
from cellmotion.network.quantise import quantised
from cellmotion.network.unet import UNet


def to_onnx(network: torch.nn.Module, example_shape: tuple[int, ...]) -> bytes:
    buffer, free = io.BytesIO(), {0: "batch", 2: "y", 3: "x"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but takes 0.1 s where the new takes 5
        names = {"input_names": ["image"], "output_names": ["maps"], "dynamic_axes": {"image": free}}
        torch.onnx.export(network, torch.zeros(example_shape), buffer, dynamo=False, opset_version=17, **names)
    return buffer.getvalue()


def to_model(network: UNet, card: ModelCard, examples: Iterable[np.ndarray] | None = None) -> Model:
    """With `examples`, which are batches of typical inputs, the model runs in 8-bit integers."""
    plain, shape = copy.deepcopy(network).to("cpu", memory_format=torch.contiguous_format), network.architecture
    plain.fold_normalisation()
    content = to_onnx(plain, (1, shape.inputs, shape.stride, shape.stride))
    return with_card(content if examples is None else quantised(content, examples), card.replace(architecture=shape))


def with_card(content: bytes, card: ModelCard) -> Model:
    graph = onnx.load_from_string(content)
    onnx.helper.set_model_props(graph, {CARD_KEY: card.model_dump_json(), "checksum": UNSIGNED.decode()})
    return Model(signed(graph.SerializeToString()), card)


def to_network(model: Model, inputs: int) -> UNet:
    """A trainable copy. A one-channel network given more channels starts by seeing their mean."""
    network = UNet(model.card.architecture.replace(inputs=inputs))
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(model.content).graph.initializer}
    weights = {name: torch.tensor(onnx.numpy_helper.to_array(stored[name])) for name in network.state_dict()}
    if inputs != model.card.architecture.inputs:
        first = next(iter(network.state_dict()))
        weights[first] = weights[first].sum(1, keepdim=True).repeat(1, inputs, 1, 1) / inputs
    network.load_state_dict(weights)
    return network
