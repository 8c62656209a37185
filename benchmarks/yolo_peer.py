"""The peer's half of detector_speed.py: YOLO26n's inference alone, on one thread, in each runtime.

It runs in an environment of its own (see detector_speed.py), and prints one JSON line for each runtime and size.
The first run exports the model into that environment. One class, no suppression, and random weights, which do not
affect its time.
"""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import ncnn
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from frame_timing import SIZES_PX, cpu_ms


def export(folder: Path, columns: int, rows: int) -> None:
    import litert_torch
    import onnxslim
    import pnnx
    import torch
    from ultralytics.nn.tasks import DetectionModel

    model = DetectionModel("yolo26n.yaml", nc=1, verbose=False)
    model.end2end = False
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    frame = torch.rand(1, 3, rows, columns)
    with torch.no_grad():
        model.train()(frame.repeat(2, 1, 1, 1))  # untrained statistics would let values fade into slow subnormals
        model = model.eval().fuse(verbose=False).requires_grad_(False)
        model.model[-1].export, model.model[-1].format = True, "onnx"
        model(frame)
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(model, (frame,), "yolo.onnx", dynamo=False)
        onnxslim.slim("yolo.onnx", "yolo.onnx")
        pnnx.export(model, "yolo.pt", frame, fp16=False)
        litert_torch.convert(
            litert_torch.to_channel_last_io(model, args=[0]).eval(), (frame.permute(0, 2, 3, 1),)
        ).export("yolo.tflite")


def runtimes(folder: Path, columns: int, rows: int) -> Iterator[tuple[str, Callable[[], object]]]:
    import onnxruntime

    frame = np.random.default_rng(0).random((1, 3, rows, columns), np.float32)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "yolo.onnx", options, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: frame}
    yield "ONNX Runtime", lambda: session.run(None, feed)

    interpreter = Interpreter(str(folder / "yolo.tflite"), num_threads=1)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], frame.transpose(0, 2, 3, 1))
    yield "LiteRT", interpreter.invoke

    yield "NCNN", _in_ncnn(folder, ncnn.Mat(frame[0]).clone(), bfloat16=False)
    yield "NCNN, bfloat16", _in_ncnn(folder, ncnn.Mat(frame[0]).clone(), bfloat16=True)


def _in_ncnn(folder: Path, frame: ncnn.Mat, *, bfloat16: bool) -> Callable[[], object]:
    net = ncnn.Net()
    net.opt.num_threads, net.opt.use_vulkan_compute, net.opt.use_bf16_storage = 1, False, bfloat16
    net.load_param(str(folder / "yolo.ncnn.param"))
    net.load_model(str(folder / "yolo.ncnn.bin"))

    def run() -> None:
        with net.create_extractor() as extractor:
            extractor.input("in0", frame)
            if extractor.extract("out0")[0]:
                raise RuntimeError("NCNN could not run the model")

    return run


def main() -> None:
    # Ultralytics and ONNX Runtime call their makers unless told so before they are imported.
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", ORT_DISABLE_TELEMETRY="1")
    for columns, rows in SIZES_PX:
        folder = Path(sys.prefix, f"yolo26n-{columns}x{rows}")
        if not (folder / "yolo.tflite").exists():
            export(folder, columns, rows)
        for name, run in runtimes(folder, columns, rows):
            print(json.dumps({"what": f"YOLO26n, {name}", "columns": columns, "cpu_ms": cpu_ms(run)}), flush=True)


if __name__ == "__main__":
    main()
