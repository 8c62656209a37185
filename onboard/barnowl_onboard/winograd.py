"""Running an int8 `.tflite` file of plain convolutions in NCNN, in floating point.

On an x86 processor with no int8 dot product, LiteRT's int8 is no faster than floating point, where NCNN's Winograd
convolutions save most of the multiplications. Only the outputs are rounded, so they differ a little from LiteRT's.
"""

from pathlib import Path
from typing import Any, NamedTuple

import ncnn
import numpy as np
from ai_edge_litert import schema_py_generated as tflite
from numpy.typing import NDArray

_OPERATOR = tflite.BuiltinOperator
_ACTIVATIONS = {tflite.ActivationFunctionType.NONE: 0, tflite.ActivationFunctionType.RELU: 1}
_ABSENT = -1
_SAME_PADDING = -233
_DESCRIPTION_MAGIC = "7767517"
_FLOAT_WEIGHTS_TAG = bytes(4)


class UnknownOperatorError(Exception):
    """The file holds something that is not translated, and LiteRT must run it."""


class WinogradNetwork:
    """For a file that LiteRT has accepted. It takes any input size, and must stay with one thread at a time."""

    def __init__(self, path: Path) -> None:
        self._graph = _Graph(path)
        self._net = ncnn.Net()
        options = self._net.opt
        options.num_threads, options.use_vulkan_compute = 1, False
        options.use_bf16_storage = options.use_fp16_storage = options.use_fp16_arithmetic = False
        self._weights = bytes(self._graph.weights)  # NCNN reads them in place
        if self._net.load_param_mem(self._graph.description):
            raise UnknownOperatorError
        self._net.load_model_mem(self._weights)

    def run_quantised(self, values: NDArray[np.int8]) -> list[NDArray[np.int8]]:
        """As `Network.run_quantised`, for a batch of one."""
        graph = self._graph
        scale, zero_point = graph.quantisation(graph.input)
        planes = np.subtract(values[0].transpose(2, 0, 1), zero_point, dtype=np.float32, order="C")
        planes *= scale
        with self._net.create_extractor() as extractor:
            extractor.input(str(graph.input), ncnn.Mat(planes))
            outputs = [np.array(extractor.extract(str(index))[1]) for index in graph.outputs]
        return [
            np.rint(output / scale + zero_point).clip(-128, 127).astype(np.int8).transpose(1, 2, 0)[None]
            for output, (scale, zero_point) in zip(outputs, map(graph.quantisation, graph.outputs), strict=True)
        ]


class _Layer(NamedTuple):
    kind: str
    inputs: list[int]
    output: int
    keys: str


class _Graph:
    """The file's operators as NCNN's layers, whose numbered keys are in NCNN's operators.md."""

    def __init__(self, path: Path) -> None:
        self._model = tflite.ModelT.InitFromPackedBuf(path.read_bytes())
        graph = self._model.subgraphs[0]
        self._tensors = graph.tensors
        self.input, self.outputs = int(graph.inputs[0]), graph.outputs.tolist()
        self.weights = bytearray()
        layers = [_Layer("Input", [], self.input, ""), *map(self._layer, graph.operators)]
        # A blob may have only one reader, so each reader gets a copy of its own from a Split.
        lines = []
        for kind, inputs, output, keys in layers:
            read = " ".join(f"{index}_{output}" for index in inputs)
            copies = [f"{output}_{reader.output}" for reader in layers if output in reader.inputs]
            lines.append(f"{kind} make{output} {len(inputs)} 1 {read} {output} {keys}")
            if copies:
                lines.append(f"Split share{output} 1 {len(copies)} {output} {' '.join(copies)}")
        blobs = sum(1 + len(layer.inputs) for layer in layers)
        self.description = "\n".join([_DESCRIPTION_MAGIC, f"{len(lines)} {blobs}", *lines, ""])

    def quantisation(self, index: int) -> tuple[float, int]:
        found = self._tensors[index].quantization
        return float(found.scale[0]), int(found.zeroPoint[0])

    def _layer(self, operator: Any) -> _Layer:
        code, options = self._model.operatorCodes[operator.opcodeIndex].builtinCode, operator.builtinOptions
        inputs, output = operator.inputs.tolist(), int(operator.outputs[0])
        match code:
            case _OPERATOR.CONV_2D if options.fusedActivationFunction in _ACTIVATIONS and _ABSENT not in inputs:
                return _Layer("Convolution", inputs[:1], output, self._convolution(options, *inputs[1:]))
            case _OPERATOR.ADD if not options.fusedActivationFunction:
                return _Layer("BinaryOp", inputs, output, "0=0")
            case _OPERATOR.DEPTH_TO_SPACE:
                return _Layer("PixelShuffle", inputs, output, f"0={options.blockSize} 1=1")
            case _OPERATOR.PAD:
                top, bottom, left, right = self._constant(inputs[1], np.int32)[1:3].ravel()
                return _Layer("Padding", inputs[:1], output, f"0={top} 1={bottom} 2={left} 3={right}")
        raise UnknownOperatorError

    def _convolution(self, options: Any, kernel: int, bias: int) -> str:
        weights, biases = self._real(kernel, np.int8).transpose(0, 3, 1, 2), self._real(bias, np.int32)
        self.weights += _FLOAT_WEIGHTS_TAG + weights.tobytes() + biases.tobytes()
        count, _, rows, columns = weights.shape
        padding = _SAME_PADDING if options.padding == tflite.Padding.SAME else 0
        return (
            f"0={count} 1={columns} 11={rows} 2={options.dilationWFactor} 12={options.dilationHFactor} "
            f"3={options.strideW} 13={options.strideH} 4={padding} 5=1 6={weights.size} "
            f"9={_ACTIVATIONS[options.fusedActivationFunction]}"
        )

    def _constant(self, index: int, dtype: type[np.integer[Any]]) -> NDArray[Any]:
        tensor = self._tensors[index]
        return np.frombuffer(self._model.buffers[tensor.buffer].data, dtype).reshape(tensor.shape)

    def _real(self, index: int, dtype: type[np.integer[Any]]) -> NDArray[np.float32]:
        return np.asarray((self._constant(index, dtype).T * self._tensors[index].quantization.scale).T, np.float32)
