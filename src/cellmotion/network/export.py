"""Between PyTorch networks and model files. Importing this module needs the `train` extra."""

import copy
import io
import warnings
from collections.abc import Iterable

import numpy as np
import onnx
import torch

from cellmotion.network.architecture import Architecture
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


def to_network(model: Model, architecture: Architecture) -> UNet:
    """A trainable copy, which may have more inputs or feature maps, and other outputs. At first it draws the same maps.

    A one-channel network given more channels starts by seeing their mean.
    """
    network, before = UNet(architecture), model.card.architecture
    stored = {tensor.name: tensor for tensor in onnx.load_from_string(model.content).graph.initializer}
    for place, (name, weight) in enumerate(network.state_dict().items()):
        old = torch.tensor(onnx.numpy_helper.to_array(stored[name]))
        old = old[: len(weight)]
        if place == 0 and architecture.inputs != before.inputs:
            old = old.sum(1, keepdim=True).repeat(1, architecture.inputs, 1, 1) / architecture.inputs
        # The first layer of a block on the way up takes two sets of feature maps, side by side.
        sets = 2 if name.startswith("up") and name.endswith(".0.weight") else 1
        weight[: len(old)] = 0
        for part, old_part in zip(weight.chunk(sets, -3 * (sets - 1)), old.chunk(sets, -3 * (sets - 1)), strict=True):
            part[tuple(map(slice, old_part.shape))] = old_part
    return network
