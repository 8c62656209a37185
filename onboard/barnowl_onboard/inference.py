"""Running a `.tflite` network with LiteRT, and reading the card that says which code it fits."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from barnowl.errors import InputError

SHIPPED_MODELS = Path(__file__).with_name("models")
_OPENCV_FEATURES = (11, 23, 28)  # AVX2, AVX512VNNI and AVX_VNNI, which have no names in Python


class ModelCard(BaseModel):
    """The `.json` file beside a model. A subclass pins `kind` and `format_version` with `Literal` types."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: str
    format_version: int

    def save_beside(self, model_path: Path) -> None:
        model_path.with_suffix(".json").write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


def read_card[Card: ModelCard](model_path: Path, card_type: type[Card]) -> Card:
    """The model's card, or an error if the model was made for another job or another version of the code."""
    path = model_path.with_suffix(".json")
    try:
        return card_type.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; keep the .json that training wrote beside the model") from error
    except ValidationError as error:
        fault = error.errors()[0]
        cause = " ".join([*map(str, fault["loc"]), fault["msg"]])
        raise InputError(f"{path}: this model does not fit this code ({cause}); train it again") from error


_greeted = threading.Lock()


@contextmanager
def _without_greeting() -> Iterator[None]:
    """LiteRT announces XNNPACK on standard error, once in a process, and has no setting to stop that."""
    if not _greeted.acquire(blocking=False):
        yield
        return
    with os.fdopen(os.dup(2), "wb") as standard_error, Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(standard_error.fileno(), 2)


def lacks_int8_dot_product() -> bool:
    """True on x86 processors such as AMD's before Zen 4 and most of Intel's before 2020. False on any Raspberry Pi."""
    avx2, avx512_vnni, avx_vnni = map(cv2.checkHardwareSupport, _OPENCV_FEATURES)
    return avx2 and not (avx512_vnni or avx_vnni)


def fastest_runner(path: Path) -> Callable[[NDArray[np.int8]], list[NDArray[np.int8]]]:
    """`Network.run_quantised` for a fully convolutional int8 network, at any input size."""
    if lacks_int8_dot_product():
        from barnowl_onboard.winograd import UnknownOperatorError, WinogradNetwork

        with suppress(UnknownOperatorError):
            return WinogradNetwork(path).run_quantised
    network_for = lru_cache(maxsize=8)(partial(Network, path))
    return lambda values: network_for(values.shape).run_quantised(values)


class Network:
    """A network with one input, on one thread. An instance must stay with one thread at a time."""

    def __init__(self, path: Path, input_shape: tuple[int, ...] | None = None) -> None:
        """`input_shape`, batch axis included, resizes a fully convolutional network."""
        try:
            self._interpreter = Interpreter(model_path=str(path), num_threads=1)
            if input_shape is not None:
                self._interpreter.resize_tensor_input(self._interpreter.get_input_details()[0]["index"], input_shape)
            with _without_greeting():
                self._interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise InputError(f"{path}: LiteRT cannot run this model ({error}); train it again") from error
        self._input = self._interpreter.get_input_details()[0]
        self._outputs = self._interpreter.get_output_details()
        self.input_shape: tuple[int, ...] = tuple(int(size) for size in self._input["shape"])
        self.input_quantisation: tuple[float, int] = self._input["quantization"]
        self.output_quantisations: list[tuple[float, int]] = [output["quantization"] for output in self._outputs]

    def run_quantised(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        """Input and outputs in the file's own types, for hot paths that convert only what they need."""
        self._interpreter.set_tensor(self._input["index"], values)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(output["index"]) for output in self._outputs]

    def run(self, values: NDArray[Any]) -> list[NDArray[np.float32]]:
        """Real numbers in and out, batch axis included."""
        scale, zero_point = self.input_quantisation
        if scale:
            limits = np.iinfo(self._input["dtype"])
            values = np.clip(np.rint(values / scale + zero_point), limits.min, limits.max)
        outputs = self.run_quantised(values.astype(self._input["dtype"]))
        return [
            (output.astype(np.float32) - zero_point) * (scale or 1.0)
            for output, (scale, zero_point) in zip(outputs, self.output_quantisations, strict=True)
        ]
