# SPDX-License-Identifier: MIT
"""One model under LiteRT. What no delegate takes runs on the reference kernels."""

from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as litert  # type: ignore[import-not-found]
from numpy.typing import NDArray


class Runtime:
    def __init__(self, model: Path, delegate: str | None = None) -> None:
        self.interpreter = litert.Interpreter(
            model_content=model.read_bytes(),
            experimental_delegates=[litert.load_delegate(delegate)] if delegate else [],
            experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF,
        )
        self.interpreter.allocate_tensors()
        self.input = self.interpreter.get_input_details()[0]["index"]
        self.output = self.interpreter.get_output_details()[0]["index"]

    def load(self, image: NDArray[np.uint8]) -> None:
        self.interpreter.set_tensor(self.input, image)

    def run(self) -> None:
        self.interpreter.invoke()

    def result(self) -> NDArray[np.uint8]:
        return np.array(self.interpreter.get_tensor(self.output))

    def infer(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        self.load(image)
        self.run()
        return self.result()
