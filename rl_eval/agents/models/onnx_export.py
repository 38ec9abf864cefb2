"""The learners' networks as ONNX models.

`torch.fx` lists a network's steps, and each becomes one ONNX node. `alphazero` exports its network in
every round, so this has to take milliseconds, where `torch.onnx.export` takes seconds.
"""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, fx, nn

INPUT = "observations"
OPSET = 17
_PLAIN_LAYERS = {nn.ReLU: "Relu", nn.Tanh: "Tanh", nn.Flatten: "Flatten", nn.AdaptiveAvgPool2d: "GlobalAveragePool"}
_PLAIN_CALLS = {"relu": "Relu", operator.add: "Add"}
_FIRST_COLUMN = (slice(None), 0)


class _Operation(NamedTuple):
    operator: str
    constants: dict[str, Tensor]
    """Its inputs after those that other nodes give, in order."""
    attributes: dict[str, Any]


class _Tracer(fx.Tracer):
    """Keeps a convolution and its batch normalisation together as one step."""

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return _is_normalised_convolution(module) or super().is_leaf_module(module, name)


def _is_normalised_convolution(layer: nn.Module) -> bool:
    return isinstance(layer, nn.Sequential) and [type(part) for part in layer] == [nn.Conv2d, nn.BatchNorm2d]


def onnx_model(network: nn.Module, shape: Sequence[int], outputs: Sequence[str], metadata: dict[str, str]) -> bytes:
    """A network as it is in evaluation mode, in one file, for any number of observations of this shape."""
    *steps, end = _Tracer().trace(network).nodes
    names = {step: step.name for step in steps} | {steps[0]: INPUT} | dict(zip(end.args[0], outputs, strict=True))
    observations = helper.make_tensor_value_info(INPUT, onnx.TensorProto.FLOAT, ["batch", *shape])
    results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
    graph = helper.make_graph([], type(network).__name__, [observations], results)
    for step in steps[1:]:
        inputs = [names[source] for source in step.all_input_nodes]
        _add_node(graph, _operation(network, step), inputs, names[step])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
    helper.set_model_props(model, metadata)
    return bytes(onnx.shape_inference.infer_shapes(model, strict_mode=True).SerializeToString())


def _add_node(graph: onnx.GraphProto, operation: _Operation, inputs: list[str], output: str) -> None:
    constants = [
        numpy_helper.from_array(tensor.detach().numpy(), f"{output}.{role}")
        for role, tensor in operation.constants.items()
    ]
    all_inputs = inputs + [constant.name for constant in constants]
    graph.initializer.extend(constants)
    graph.node.append(helper.make_node(operation.operator, all_inputs, [output], **operation.attributes))


def _operation(network: nn.Module, step: fx.Node) -> _Operation:
    if step.op == "call_module":
        return _layer_operation(network.get_submodule(str(step.target)))
    if step.target is operator.getitem and step.args[1] == _FIRST_COLUMN:
        return _Operation("Gather", {"index": torch.tensor(0)}, {"axis": 1})
    return _Operation(_PLAIN_CALLS[step.target], {}, {})


def _layer_operation(layer: nn.Module) -> _Operation:
    if _is_normalised_convolution(layer):
        return _folded_convolution(*layer.children())
    if isinstance(layer, nn.Linear):
        return _Operation("Gemm", {"weight": layer.weight, "bias": layer.bias}, {"transB": 1})
    return _Operation(_PLAIN_LAYERS[type(layer)], {}, {})


def _folded_convolution(convolution: Any, normalisation: Any) -> _Operation:
    """One convolution that does the work of both. As in `networks`, it has no bias, stride or groups of its own.

    A seeded `alphazero` run depends on the last bits of these numbers, and so on the order of the arithmetic.
    """
    scale = normalisation.weight / (normalisation.running_var + normalisation.eps).sqrt()
    weight = convolution.weight * scale[:, None, None, None]
    bias = normalisation.bias - normalisation.running_mean * scale
    return _Operation("Conv", {"weight": weight, "bias": bias}, {"pads": [*convolution.padding, *convolution.padding]})
