import numpy as np
import pytest

from barnowl.datasets.audio import SPLITS, read_clips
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


@pytest.fixture
def few_flights(data, tmp_path_factory):
    """The data with only two X500 flights in each split, as they are long to decode."""
    folder = tmp_path_factory.mktemp("data")
    (folder / "thermal").symlink_to(data / "thermal")
    clips = read_clips(data)
    flights = [clip for clip in clips if clip.label.startswith("x500")]
    kept = [clip for split in SPLITS for clip in [one for one in flights if one.split == split][:2]]
    kept += [clip for clip in clips if clip not in flights and clip.may_train]
    rows = [f"{clip.path},{clip.label},{clip.role},{clip.group},{clip.split}" for clip in kept]
    (folder / "manifest.csv").write_text("\n".join(["path,label,role,group,split", *rows]))
    return folder


@pytest.mark.train
@pytest.mark.data
def test_interrupted_training_resumes_and_gives_a_model_that_flies(few_flights, tmp_path, monkeypatch):
    from barnowl_training.fusion import pretraining
    from barnowl_training.fusion.stages import Plan, refit_fusion, train_fusion

    monkeypatch.setattr(pretraining, "CHECKPOINT_STEPS", 1)
    monkeypatch.setattr(pretraining, "BATCH", 4)
    said = []

    def report(message):
        said.append(message)
        if message.startswith("image: step 1 "):
            raise KeyboardInterrupt

    plan = Plan(few_flights, tmp_path, Detectors(), 0.02, report)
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
@pytest.mark.parametrize(
    ("option", "value"), [("--plot", "plot.txt"), ("--model", "nowhere"), ("--thermal-model", "none.tflite")]
)
def test_a_mistake_is_named_before_any_work(refusal, option, value):
    assert value in refusal("evaluate", "fusion", "--data", ".", option, value)
