# SPDX-License-Identifier: MIT
"""network.py DELEGATE: run small uint8 networks on the CPU and through DELEGATE, in the guest.

Prints a line of JSON for each.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import flatbuffers  # type: ignore[import-not-found]
import numpy as np
from ai_edge_litert import interpreter as litert  # type: ignore[import-not-found]
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

INPUT_SHAPE = [1, 16, 16, 32]

# Mesa does not work out an add's settings: it looks them up by the scale of the operand, and is
# right only for the quantisation that an entry was made for. This is that of its first entry.
ACTIVATION_SCALE = 0.090192
ADD_GAIN = 299.671889
SUM_SCALE = ACTIVATION_SCALE / ADD_GAIN * 2**25 / 27676
SUM_ZERO = 134

# Not 128, so that the NPU has a weight offset to apply.
WEIGHT_ZERO = 121
WEIGHT_SPREAD = 100


class Network:
    """A LiteRT model under construction. Tensor 0 is its input and the last is its output."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(1)
        self.graph = schema.SubGraphT(tensors=[], operators=[], inputs=[0])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )
        self.tensor(INPUT_SHAPE, ACTIVATION_SCALE, 128)

    def tensor(
        self, shape: list[int], scale: float, zero: int, data: NDArray[Any] | None = None
    ) -> int:
        tensor = schema.TensorT(shape=shape, type=schema.TensorType.UINT8)
        tensor.name = f"tensor{len(self.graph.tensors)}"
        tensor.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[zero])
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(data=data.ravel().view(np.uint8)))
            if data.dtype == np.int32:
                tensor.type = schema.TensorType.INT32
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def operator(self, code: int, options: Any, inputs: list[int], output: int) -> int:
        self.graph.operators.append(
            schema.OperatorT(
                opcodeIndex=len(self.model.operatorCodes),
                inputs=inputs,
                outputs=[output],
                builtinOptionsType=getattr(schema.BuiltinOptions, type(options).__name__[:-1]),
                builtinOptions=options,
            )
        )
        self.model.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)
        )
        self.graph.outputs = [output]
        return output

    def convolve(
        self,
        source: int,
        outputs: int,
        kernel: int,
        stride: int = 1,
        depthwise: bool = False,
        scale: float | None = None,
    ) -> int:
        """A padded convolution. The weights' default scale keeps the spread of the input."""
        _, height, width, channels = self.graph.tensors[source].shape
        shape = [1 if depthwise else outputs, kernel, kernel, channels]
        terms = kernel * kernel * (1 if depthwise else channels)
        scale = scale or 1.6 / WEIGHT_SPREAD / terms**0.5
        weights = WEIGHT_ZERO + self.random.integers(-WEIGHT_SPREAD, WEIGHT_SPREAD + 1, shape)
        bias = self.random.integers(-10, 11, outputs) / scale
        inputs = [
            source,
            self.tensor(shape, scale, WEIGHT_ZERO, weights.astype(np.uint8)),
            self.tensor([outputs], scale * ACTIVATION_SCALE, 0, bias.astype(np.int32)),
        ]
        output = self.tensor([1, height // stride, width // stride, outputs], ACTIVATION_SCALE, 128)
        if depthwise:
            code = schema.BuiltinOperator.DEPTHWISE_CONV_2D
            options = schema.DepthwiseConv2DOptionsT(depthMultiplier=1)
        else:
            code, options = schema.BuiltinOperator.CONV_2D, schema.Conv2DOptionsT()
        options.padding = schema.Padding.SAME
        options.strideW = options.strideH = stride
        return self.operator(code, options, inputs, output)

    def project_and_add(self, source: int, trunk: int) -> int:
        shape = self.graph.tensors[trunk].shape
        branch = self.convolve(source, shape[-1], 1, scale=1 / ADD_GAIN)
        # Mesa fuses the two operators, so the CPU must not clip between them.
        self.graph.tensors[branch].quantization.scale = [3 * ACTIVATION_SCALE]
        output = self.tensor(shape, SUM_SCALE, SUM_ZERO)
        code = schema.BuiltinOperator.ADD
        return self.operator(code, schema.AddOptionsT(), [branch, trunk], output)

    def serialise(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())


def residual(network: Network) -> int:
    trunk = network.convolve(0, 64, 1)
    return network.project_and_add(network.convolve(trunk, 64, 1), trunk)


def whole(network: Network) -> int:
    reduced = network.convolve(network.convolve(0, 64, 3), 64, 3, stride=2)
    # Mesa ignores the zero point in padding a convolution that feeds an add, so this one is 1x1.
    trunk = network.convolve(reduced, 64, 1)
    return network.project_and_add(network.convolve(trunk, 64, 3, depthwise=True), trunk)


NETWORKS: dict[str, Callable[[Network], int]] = {
    "plain": lambda network: network.convolve(0, 40, 3),
    "strided": lambda network: network.convolve(0, 64, 3, stride=2),
    "depthwise": lambda network: network.convolve(0, 32, 3, depthwise=True),
    "add": residual,
    "whole": whole,
}


def infer(model: bytes, image: NDArray[np.uint8], delegates: list[Any]) -> NDArray[np.int32]:
    interpreter = litert.Interpreter(
        model_content=model,
        experimental_delegates=delegates,
        experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF,
    )
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    interpreter.invoke()
    return np.array(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]), np.int32)


def main() -> None:
    delegate = litert.load_delegate(sys.argv[1])
    for name, build in NETWORKS.items():
        network = Network()
        build(network)
        model = network.serialise()
        image = network.random.normal(128, 35, INPUT_SHAPE).clip(0, 255).astype(np.uint8)
        want = infer(model, image, [])
        error = abs(infer(model, image, [delegate]) - want)
        codes = [code.builtinCode for code in network.model.operatorCodes]
        result = {
            "name": name,
            "operators": len(codes),
            "convolutions": sum(code != schema.BuiltinOperator.ADD for code in codes),
            "outputs": want.size,
            "levels": len(np.unique(want)),
            "differing": int(np.count_nonzero(error)),
            "worst": int(error.max()),
        }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
