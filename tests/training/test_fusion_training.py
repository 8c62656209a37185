import json

import numpy as np
import pytest

from barnowl_onboard.fusion.judge import Fusion
from barnowl_training.fusion.detectors import Detectors


def test_the_shipped_model_is_fitted_to_the_shipped_detectors():
    assert Fusion().card.detectors == Detectors().digest(), "run barnowl train fusion --refit, and ship the result"


@pytest.mark.train
@pytest.mark.parametrize(("inputs", "outputs"), [((224, 224, 1), (14, 14, 1024)), ((1, 1024, 1), (1, 64, 1024))])
def test_the_networks_have_the_papers_shapes(inputs, outputs):
    from barnowl_training.fusion.resnext import ResNeXt

    network = ResNeXt(inputs)
    grouped = [(layer.outputs, layer.groups, layer.stride) for layer in network.weights if layer.groups > 1]
    assert grouped == [(128, 32, 1)] * 3 + [(256, 32, 2), (512, 32, 2)]
    assert network.maps(np.zeros((1, *inputs), np.float32)).shape == (1, *outputs)


@pytest.mark.train
def test_masked_dense_kernels_in_training_equal_the_grouped_ones_that_ship(monkeypatch):
    from barnowl_training.fusion import resnext

    monkeypatch.setattr(resnext, "NORM_MOMENTUM", 0)
    network = resnext.ResNeXt((16, 16, 1))
    crops = np.random.default_rng(0).standard_normal((128, 16, 16, 1), np.float32)
    trained, shipped = network.training_features(crops).numpy(), network.maps(crops).numpy().mean(axis=(1, 2))
    assert np.abs(trained - shipped).mean() < 0.02 * trained.mean()  # the remembered variance is the unbiased one


@pytest.mark.train
@pytest.mark.data
def test_interrupted_training_resumes_and_gives_a_model_that_flies(data, tmp_path, monkeypatch):
    from barnowl_training.fusion import pretraining
    from barnowl_training.fusion.stages import Plan, refit_fusion, train_fusion

    monkeypatch.setattr(pretraining, "CHECKPOINT_STEPS", 1)
    monkeypatch.setattr(pretraining, "BATCH", 4)
    said = []

    def report(message):
        said.append(message)
        if message.startswith("image: step 1 "):
            raise KeyboardInterrupt

    plan = Plan(data, tmp_path, Detectors(), 0.02, report)
    sizes = {"crop_px": 16, "image_steps": 3, "sound_steps": 1, "imagenet": False}
    with pytest.raises(KeyboardInterrupt):
        train_fusion(plan, **sizes)
    card = train_fusion(plan, **sizes)
    steps = [message.split(" of ")[0] for message in said if "step" in message]
    assert steps == ["sound: step 1", "image: step 1", "image: step 2", "image: step 3"]
    assert len(said) == len(set(said))

    fusion = Fusion(tmp_path)
    assert (fusion.card, fusion.extractors.crop_px) == (card, 16)
    assert 0 < fusion.judge([np.eye(20, dtype=np.uint8)], 0.5, None, 0).confidence < 1
    said.clear()
    assert train_fusion(plan, **sizes) == refit_fusion(plan) == card
    assert not said


@pytest.mark.train
@pytest.mark.data
def test_the_command_scores_and_plots_a_part_of_the_data(barnowl, data, tmp_path):
    arguments = ("--data", data, "--share", 0.05, "--no-rivals", "--plot", "plot.png", "--json")
    figures = json.loads(barnowl("evaluate", "fusion", *arguments).stdout)
    assert abs(figures["val_accuracy_int8"] - figures["val_accuracy_float"]) <= 0.01
    low, high = figures["paper_accuracy_interval"]
    assert low <= figures["paper_accuracy"] <= high
    assert high >= 0.987
    assert figures["silent_recall_interval"][1] >= 0.95
    assert "pairs drawn" in figures["basis"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.train
@pytest.mark.parametrize(
    ("option", "value"), [("--plot", "plot.txt"), ("--model", "nowhere"), ("--thermal-model", "none.tflite")]
)
def test_a_mistake_is_named_before_any_work(barnowl, option, value):
    result = barnowl("evaluate", "fusion", "--data", ".", option, value, check=False)
    assert result.returncode
    assert value in result.stderr.splitlines()[-1]
