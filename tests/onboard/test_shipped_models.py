"""What every shipped network must be, to run at speed on a Raspberry Pi."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from barnowl_onboard.inference import SHIPPED_MODELS
from tests.onboard import seeded_outputs

ROOT = Path(__file__).parents[2]
EVERY_MODEL = sorted(ROOT.glob("*/barnowl*/**/*.tflite"))


@pytest.mark.parametrize("name", ["thermal", "sound"])
def test_every_operator_of_a_detector_is_int8_and_taken_by_xnnpack(name):
    interpreter = Interpreter(str(SHIPPED_MODELS / f"{name}.tflite"))
    seeded_outputs.allocate(interpreter)
    operators = interpreter._get_ops_details()
    delegate, *others = [operator for operator in operators if operator["op_name"] == "DELEGATE"]
    assert not others, [operator["op_name"] for operator in operators]
    made_inside = {index for operator in operators if operator is not delegate for index in operator["outputs"]}
    # One partition that reads none of the operators' results, and writes the model's own, leaves no operator out.
    assert not made_inside & set(delegate["inputs"])
    assert set(delegate["outputs"]) == {output["index"] for output in interpreter.get_output_details()}
    assert {tensor["dtype"] for tensor in interpreter.get_tensor_details() if tensor["index"] in made_inside} == {
        np.int8
    }


@pytest.mark.system
@pytest.mark.skipif(
    not {"BARNOWL_TFLITE_PYTHON", "BARNOWL_TEST_ALL"} & set(os.environ), reason="needs BARNOWL_TFLITE_PYTHON"
)
def test_every_model_agrees_in_tflite_runtime_2_14(tmp_path):
    """It needs NumPy 1, so .ci/run gives it an environment of its own."""
    script = [os.environ["BARNOWL_TFLITE_PYTHON"], seeded_outputs.__file__]
    subprocess.run([*script, tmp_path, *EVERY_MODEL], check=True)
    assert len(EVERY_MODEL) >= 2
    for number, path in enumerate(EVERY_MODEL):
        with np.load(tmp_path / f"{number}.npz") as theirs:
            for old, new in zip(theirs.values(), seeded_outputs.run(Interpreter(str(path))), strict=True):
                # The two round int8 sums differently, by a step here and there in each layer.
                step = 1 if new.dtype == np.int8 else 1e-4 * (1 + np.abs(new).max())
                steps_apart = np.abs(old.astype(float) - new) / step
                assert steps_apart.mean() <= 1.5, path
                assert steps_apart.max() <= 10, path
