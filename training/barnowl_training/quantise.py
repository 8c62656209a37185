"""Turning a Keras network into a `.tflite` file."""

import contextlib
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray


def export_tflite(network: keras.Model, path: Path, calibration: Iterable[NDArray[Any]] | None) -> None:
    """Write `network` with every operator in int8, or in float if there are no `calibration` inputs.

    Each calibration input is one example, without a batch axis.
    """
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    if calibration is not None:
        batches = [[np.asarray(example, np.float32)[None]] for example in calibration]
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: iter(batches)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    with contextlib.redirect_stdout(io.StringIO()):  # Keras lists every tensor, which would spoil --json
        flatbuffer = converter.convert()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(flatbuffer)
    partial.replace(path)
