"""`barnowl train fusion`, stage by stage. A stage whose result is in the folder is not run again."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

from barnowl.datasets.images import Split
from barnowl.errors import InputError
from barnowl.files import write_whole
from barnowl.records import Pixels
from barnowl_onboard.fusion.classifier import ARRAYS_FILE, IMAGE_FILE, SOUND_FILE, FusionCard
from barnowl_onboard.fusion.features import MFCC_SHAPE, SOUND_SAMPLES
from barnowl_onboard.fusion.judge import SHIPPED_FUSION, Extractors
from barnowl_training.fusion import fitting, pictures
from barnowl_training.fusion.detectors import Detectors, digest
from barnowl_training.fusion.evaluation import FLOAT_FOLDER, paper_accuracy
from barnowl_training.fusion.pairs import Examples, Pairs, Sampler, join
from barnowl_training.fusion.pretraining import Draw, pretrain
from barnowl_training.fusion.resnext import ResNeXt
from barnowl_training.fusion.sounds import SoundShelf, draw_training_sound
from barnowl_training.quantise import export_tflite

IMAGENET_MODEL = "timm/resnext50_32x4d.a1h_in1k"
IMAGE_RATE, SOUND_RATE = 1.2e-3, 1.5e-3
RENDERED_SCENES = 10_000
CALIBRATION_SNRS_DB = (-22.0, -2.0)
FITTED_SPLITS: tuple[Split, Split] = ("train", "val")


@dataclass(frozen=True)
class Plan:
    data: Path
    folder: Path
    detectors: Detectors
    share: float
    """Of the data, and of the examples that DCA and the SVM are fitted to."""
    report: Callable[[str], None]


def train_fusion(plan: Plan, *, crop_px: int, image_steps: int, sound_steps: int, imagenet: bool) -> FusionCard:
    plan.detectors.digest()  # a wrong path should not show only after the training
    shelf = SoundShelf(plan.data, "train")
    if not _finished(plan, SOUND_FILE, sound_steps, MFCC_SHAPE):
        _train(plan, ResNeXt(MFCC_SHAPE), partial(draw_training_sound, shelf), SOUND_FILE, sound_steps, SOUND_RATE)
    if not _finished(plan, IMAGE_FILE, image_steps, (crop_px, crop_px, 1)):
        network = ResNeXt((crop_px, crop_px, 1))
        if imagenet:
            network.load_imagenet(_imagenet_weights())
        draw = partial(pictures.draw_training_crop, _patches(plan), crop_px)
        _train(plan, network, draw, IMAGE_FILE, image_steps, IMAGE_RATE)
    return _fit(plan)


def refit_fusion(plan: Plan) -> FusionCard:
    """Everything after the networks: those in the folder or, if it has none, the shipped ones."""
    plan.folder.mkdir(parents=True, exist_ok=True)
    for file in (IMAGE_FILE, SOUND_FILE):
        if not (plan.folder / file).exists():
            write_whole(plan.folder / file, (SHIPPED_FUSION / file).read_bytes())
    return _fit(plan)


def _receipt(plan: Plan, file: str, steps: int, shape: tuple[int, int, int]) -> tuple[Path, str]:
    """Where a stage notes what it exported, and the note."""
    return plan.folder / "checkpoints" / f"{Path(file).stem}.txt", f"{steps} steps on {shape}"


def _finished(plan: Plan, file: str, steps: int, shape: tuple[int, int, int]) -> bool:
    path, note = _receipt(plan, file, steps, shape)
    return (plan.folder / file).exists() and path.exists() and path.read_text() == note


def _imagenet_weights() -> dict[str, NDArray[Any]]:
    try:
        return dict(load_file(hf_hub_download(IMAGENET_MODEL, "model.safetensors")))
    except OSError as error:
        raise InputError(f"{IMAGENET_MODEL}: cannot download it; go online once, or add --from-scratch") from error


def _patches(plan: Plan) -> list[list[Pixels]]:
    def mine() -> list[NDArray[Any]]:
        rendered, every = round(RENDERED_SCENES * plan.share), round(1 / plan.share)
        pools = pictures.mine_patches(plan.data, plan.detectors.heat, rendered, every)
        patches = [patch for pool in pools for patch in pool]
        sizes = [np.array([len(part) for part in parts]) for parts in (patches, pools)]
        return [np.concatenate([patch.ravel() for patch in patches]), *sizes]

    pixels, sides, counts = _cached(plan, f"patches-{len(pictures.POOL_SHARES)}-{plan.detectors.heat_digest()}", mine)
    patches = [
        flat.reshape(side, side) for flat, side in zip(np.split(pixels, np.cumsum(sides**2)), sides, strict=False)
    ]
    return [patches[end - count : end] for end, count in zip(np.cumsum(counts), counts, strict=True)]


def _train(plan: Plan, network: ResNeXt, draw: Draw, file: str, steps: int, peak_rate: float) -> None:
    checkpoint = plan.folder / "checkpoints" / f"{Path(file).stem}.npz"
    pretrain(network, draw, checkpoint, steps=steps, peak_rate=peak_rate, report=plan.report)
    _export(plan, network, draw, file)
    path, note = _receipt(plan, file, steps, network.input_shape)
    path.write_text(note)


def _export(plan: Plan, network: ResNeXt, draw: Draw, file: str) -> None:
    rng = np.random.default_rng(0)
    examples = [draw(rng)[0] for _ in range(max(round(200 * plan.share), 8))]
    export_tflite(network.extractor(), plan.folder / FLOAT_FOLDER / file, None)
    export_tflite(network.extractor(), plan.folder / file, examples)


def _fit(plan: Plan) -> FusionCard:
    """DCA learns from `train`. The SVM, the calibration and the threshold learn from `val`."""
    extractors = Extractors(plan.folder)
    train, val = (Sampler(plan.data, split, extractors, plan.detectors, plan.share) for split in FITTED_SPLITS)
    networks = _features_digest(extractors)
    heat, calls = plan.detectors.heat_digest(), plan.detectors.calls_digest()

    def examples(name: str, make: Callable[[], Examples]) -> Examples:
        return Examples(*_cached(plan, f"{name}-{networks}", make))

    def pairs(name: str, make: Callable[[], Pairs]) -> Pairs:
        arrays = _cached(plan, f"{name}-{networks}", lambda: [*(made := make()).images, *made.sounds])
        return Pairs(Examples(*arrays[:4]), Examples(*arrays[4:]))

    val_pairs = pairs("val-pairs", val.paper_pairs)
    paper = fitting.fit_head(pairs("train-pairs", train.paper_pairs), val_pairs)
    real = examples(f"train-candidates-{heat}", train.candidates)
    rendered = examples(f"train-rendered-{heat}", train.rendered_candidates)
    above = examples(f"train-overhead-{heat}", train.overhead_candidates)
    cases = fitting.all_cases(join([real, rendered, above]), examples("train-sounds", train.unscored_sounds))
    candidates = examples(f"val-candidates-{heat}", val.candidates)
    sounds = examples(f"val-sounds-{calls}", partial(val.scored_sounds, CALIBRATION_SNRS_DB))
    classifier = fitting.fit_classifier(paper, cases, candidates, sounds)
    accuracies = {"int8": paper_accuracy(paper, val_pairs)}
    if (plan.folder / FLOAT_FOLDER).is_dir():
        unquantised = Sampler(plan.data, "val", Extractors(plan.folder / FLOAT_FOLDER), plan.detectors, plan.share)
        accuracies["float"] = paper_accuracy(paper, pairs("val-float-pairs", unquantised.paper_pairs))
    threshold = fitting.choose_threshold(classifier, candidates)
    card = FusionCard(doubtful_below=threshold, detectors=plan.detectors.digest(), val_accuracy=accuracies)
    classifier.save(plan.folder / ARRAYS_FILE)
    card.save_beside(plan.folder / ARRAYS_FILE)
    return card


def _features_digest(extractors: Extractors) -> str:
    """Of what they make of some noise, so that it changes with the weights and with the code round them."""
    rng = np.random.default_rng(0)
    crop, sound = rng.integers(256, size=(48, 48), dtype=np.uint8), rng.standard_normal(SOUND_SAMPLES, np.float32)
    return digest(extractors.image_features(crop).tobytes(), extractors.sound_features(sound).tobytes())


def _cached(plan: Plan, name: str, make: Callable[[], Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
    path = plan.folder / "cache" / f"{name}-{plan.share:g}.npz"
    if not path.exists():
        plan.report(f"making {name}")
        arrays = io.BytesIO()
        np.savez(arrays, *make())
        write_whole(path, arrays.getvalue())
    with np.load(path) as saved:
        return [saved[key] for key in saved.files]
