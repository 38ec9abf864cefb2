"""The learners' networks as ONNX models.

`torch.fx` lists a network's steps, and each becomes one ONNX node. `alphazero` exports its network in
every round, so this has to take milliseconds, where `torch.onnx.export` takes seconds.
"""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import onnx
import torch
from onnx import helper, numpy_helper
from torch import fx, nn

INPUT = "observations"
OPSET = 17
_PLAIN_LAYERS = {nn.ReLU: "Relu", nn.Tanh: "Tanh", nn.Flatten: "Flatten", nn.AdaptiveAvgPool2d: "GlobalAveragePool"}
_PLAIN_CALLS = {
    "relu": "Relu",
    "abs": "Abs",
    operator.add: "Add",
    operator.sub: "Sub",
    operator.mul: "Mul",
    operator.matmul: "MatMul",
}


class _Operation(NamedTuple):
    operator: str
    inputs: Sequence[Any]
    """Each is an earlier step, or a constant."""
    attributes: Mapping[str, Any] = {}


class _Tracer(fx.Tracer):
    """Keeps a convolution and its batch normalisation together as one step."""

    proxy_buffer_attributes = True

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
        _add_node(graph, _operation(network, step), names, names[step])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
    helper.set_model_props(model, metadata)
    return bytes(onnx.shape_inference.infer_shapes(model, strict_mode=True).SerializeToString())


def _add_node(graph: onnx.GraphProto, operation: _Operation, names: dict[fx.Node, str], output: str) -> None:
    inputs = []
    for index, source in enumerate(operation.inputs):
        inputs.append(names[source] if isinstance(source, fx.Node) else f"{output}.{index}")
        if not isinstance(source, fx.Node):
            graph.initializer.append(numpy_helper.from_array(torch.as_tensor(source).detach().numpy(), inputs[-1]))
    graph.node.append(helper.make_node(operation.operator, inputs, [output], **operation.attributes))


def _operation(network: nn.Module, step: fx.Node) -> _Operation:
    arguments: tuple[Any, ...] = step.args
    if step.op == "call_module":
        return _layer_operation(network.get_submodule(str(step.target)), arguments[0])
    if step.op == "get_attr":
        return _Operation("Identity", [network.get_buffer(str(step.target))])
    if step.target is operator.getitem:
        source, (_, index) = arguments
        return _Operation(
            "Gather", [source, range(index.start, index.stop) if isinstance(index, slice) else index], {"axis": 1}
        )
    if step.target is torch.cat:
        return _Operation("Concat", arguments[0], {"axis": arguments[1]})
    if step.target == "softmax":
        return _Operation("Softmax", arguments[:1], {"axis": arguments[1]})
    if step.target == "reshape":
        return _Operation("Reshape", [arguments[0], arguments[1:]])
    return _Operation(
        _PLAIN_CALLS[step.target], [each if isinstance(each, fx.Node) else float(each) for each in arguments]
    )


def _layer_operation(layer: nn.Module, source: fx.Node) -> _Operation:
    if _is_normalised_convolution(layer):
        return _folded_convolution(source, *layer.children())
    if isinstance(layer, nn.Conv2d):
        return _Operation("Conv", [source, layer.weight, layer.bias], {"pads": [*layer.padding, *layer.padding]})
    if isinstance(layer, nn.Linear):
        return _Operation("Gemm", [source, layer.weight, layer.bias], {"transB": 1})
    return _Operation(_PLAIN_LAYERS[type(layer)], [source])


def _folded_convolution(source: fx.Node, convolution: Any, normalisation: Any) -> _Operation:
    """One convolution that does the work of both. As in `networks`, it has no bias, stride or groups of its own.

    A seeded `alphazero` run depends on the last bits of these numbers, and so on the order of the arithmetic.
    """
    scale = normalisation.weight / (normalisation.running_var + normalisation.eps).sqrt()
    weight = convolution.weight * scale[:, None, None, None]
    bias = normalisation.bias - normalisation.running_mean * scale
    return _Operation("Conv", [source, weight, bias], {"pads": [*convolution.padding, *convolution.padding]})
