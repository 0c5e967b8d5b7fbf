# SPDX-License-Identifier: MIT
"""uint8 LiteRT models with seeded weights, in the forms that Mesa's Teflon gets right."""

from dataclasses import dataclass
from typing import Any

import flatbuffers  # type: ignore[import-not-found]
import numpy as np
from ai_edge_litert import schema_py_generated as schema  # type: ignore[import-not-found]
from numpy.typing import NDArray

# The standard deviation, in steps, that every layer's output is given.
SPREAD = 35.0
# Not 128, so that the NPU has a weight offset to apply.
WEIGHT_ZERO = 121
WEIGHT_RANGE = 100


@dataclass(frozen=True)
class Add:
    """Mesa does not work out an add's settings: it looks them up by the scale of the trunk.

    The NPU then gives (products + gain * trunk) * multiplier + zero.
    """

    trunk_scale: float
    gain: float
    multiplier: float
    zero: int


# Three entries of Mesa's table, each made for the sum that the one before gives.
ADDS = [
    Add(0.090192, 299.671889, 27676 / 2**25, 134),
    Add(0.364902, 780.34375, 18589 / 2**24, 132),
    Add(0.422037, 715.5625, 22559 / 2**24, 129),
]
ACTIVATION_SCALE = ADDS[0].trunk_scale


@dataclass(frozen=True)
class Activation:
    index: int
    side: int
    channels: int
    scale: float = ACTIVATION_SCALE
    zero: int = 128
    spread: float = SPREAD


class Network:
    """A model under construction. Its output is that of the last operator."""

    def __init__(self, side: int, channels: int) -> None:
        self.random = np.random.default_rng(1)
        self.graph = schema.SubGraphT(tensors=[], operators=[], inputs=[0])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )
        self.input = self.activation(side, channels)
        self.convolutions = 0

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

    def activation(
        self,
        side: int,
        channels: int,
        scale: float = ACTIVATION_SCALE,
        zero: int = 128,
        spread: float = SPREAD,
    ) -> Activation:
        index = self.tensor([1, side, side, channels], scale, zero)
        return Activation(index, side, channels, scale, zero, spread)

    def operator(self, code: int, options: Any, inputs: list[int], output: Activation) -> None:
        self.graph.operators.append(
            schema.OperatorT(
                opcodeIndex=len(self.model.operatorCodes),
                inputs=inputs,
                outputs=[output.index],
                builtinOptionsType=getattr(schema.BuiltinOptions, type(options).__name__[:-1]),
                builtinOptions=options,
            )
        )
        self.model.operatorCodes.append(
            schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)
        )
        self.graph.outputs = [output.index]

    def convolution(
        self, source: Activation, output: Activation, weights: NDArray[Any], scale: float
    ) -> None:
        """A padded convolution, depthwise if one kernel makes all the channels."""
        bias = self.random.integers(-3, 4, output.channels) * output.scale / (scale * source.scale)
        inputs = [
            source.index,
            self.tensor(
                list(weights.shape), scale, WEIGHT_ZERO, (WEIGHT_ZERO + weights).astype(np.uint8)
            ),
            self.tensor([output.channels], scale * source.scale, 0, bias.astype(np.int32)),
        ]
        if len(weights) != output.channels:
            code = schema.BuiltinOperator.DEPTHWISE_CONV_2D
            options = schema.DepthwiseConv2DOptionsT(depthMultiplier=1)
        else:
            code, options = schema.BuiltinOperator.CONV_2D, schema.Conv2DOptionsT()
        options.padding = schema.Padding.SAME
        options.strideW = options.strideH = source.side // output.side
        self.operator(code, options, inputs, output)
        self.convolutions += 1

    def convolve(
        self, source: Activation, outputs: int | None, kernel: int = 1, stride: int = 1
    ) -> Activation:
        """With no count of outputs, it is depthwise."""
        shape = [outputs or 1, kernel, kernel, source.channels]
        weights = self.random.integers(-WEIGHT_RANGE, WEIGHT_RANGE + 1, shape)
        output = self.activation(source.side // stride, outputs or source.channels)
        # Near an edge, some of the window lies on padding.
        inside = kernel - (kernel**2 - 1) / (4 * source.side)
        terms = inside**2 * (source.channels if outputs else 1)
        gain = SPREAD / (source.spread * weights.std() * terms**0.5)
        self.convolution(source, output, weights, gain * output.scale / source.scale)
        return output

    def project_and_add(self, source: Activation, trunk: Activation) -> Activation:
        """Mesa ignores the zero point in padding a convolution that feeds an add, so it is 1x1."""
        add = min(ADDS, key=lambda add: abs(add.trunk_scale - trunk.scale))
        sum_scale = trunk.scale / add.gain / add.multiplier
        per_weight = source.spread * add.multiplier * (source.channels / 3) ** 0.5
        limit = min(WEIGHT_RANGE, round(0.6 * SPREAD / per_weight))
        weights = self.random.integers(-limit, limit + 1, [trunk.channels, 1, 1, source.channels])
        spread = np.hypot(limit * per_weight, trunk.spread * add.gain * add.multiplier)

        # Mesa fuses the two operators, so the CPU must not clip between them.
        branch = self.activation(trunk.side, trunk.channels, sum_scale)
        self.convolution(source, branch, weights, trunk.scale / add.gain / source.scale)
        output = self.activation(trunk.side, trunk.channels, sum_scale, add.zero, spread)
        inputs = [branch.index, trunk.index]
        self.operator(schema.BuiltinOperator.ADD, schema.AddOptionsT(), inputs, output)
        return output

    def average(self, source: Activation) -> Activation:
        """Of each whole plane. Teflon leaves this to the CPU."""
        output = self.activation(1, source.channels, spread=source.spread / 2)
        options = schema.Pool2DOptionsT(
            padding=schema.Padding.VALID,
            strideW=1,
            strideH=1,
            filterWidth=source.side,
            filterHeight=source.side,
        )
        self.operator(schema.BuiltinOperator.AVERAGE_POOL_2D, options, [source.index], output)
        return output

    def image(self) -> NDArray[np.uint8]:
        shape = [1, self.input.side, self.input.side, self.input.channels]
        return self.random.normal(128, SPREAD, shape).clip(0, 255).astype(np.uint8)

    def serialise(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
