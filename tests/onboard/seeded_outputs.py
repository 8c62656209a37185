"""A network's outputs for a seeded input. As a script (FOLDER MODEL...), it saves those of tflite-runtime."""

import sys
from pathlib import Path

import numpy as np

FREE_SIDE = 64


def allocate(interpreter):
    for given in interpreter.get_input_details():
        _, *sides = given["shape_signature"]
        interpreter.resize_tensor_input(given["index"], [1, *(FREE_SIDE if side < 0 else side for side in sides)])
    interpreter.allocate_tensors()


def run(interpreter):
    allocate(interpreter)
    for given in interpreter.get_input_details():
        values = np.random.default_rng(0).random(given["shape"]) * 2 - 1
        interpreter.set_tensor(
            given["index"], (values * (60 if given["dtype"] == np.int8 else 1)).astype(given["dtype"])
        )
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


if __name__ == "__main__":
    from tflite_runtime.interpreter import Interpreter

    for number, model in enumerate(sys.argv[2:]):
        np.savez(Path(sys.argv[1], f"{number}.npz"), *run(Interpreter(model)))
