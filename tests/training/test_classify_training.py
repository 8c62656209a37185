"""Training, on the synthetic fleet. TensorFlow is imported inside the tests, so a plain install collects them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from barnowl_cli import classifiers
from barnowl_cli.classify import classify
from barnowl_onboard.classify.features import FEATURES
from barnowl_training.classify.examples import Examples, plain_examples, silently
from barnowl_training.classify.fleet import write_fleet
from barnowl_training.classify.recipes import RECIPES
from barnowl_training.classify.recordings import in_split, labels_of, read_recordings, vessels

pytestmark = pytest.mark.train
CLASSES = 8


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    write_fleet(folder, CLASSES)
    return folder


def test_a_folder_for_each_class_becomes_a_model_that_classify_finds(fleet, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    classifiers.train_sae(data=fleet, steps=100, json=True)
    classifiers.evaluate_sae(data=fleet, json=True)
    classify([fleet / "ship-03" / "0.wav"], model="sae", json=True)
    card, figures, labelled = map(json.loads, capsys.readouterr().out.splitlines())
    assert (card["precision"] == "int8") == (card["val_accuracy"]["float32"] - card["val_accuracy"]["int8"] <= 0.01)
    assert figures["recordings"] == CLASSES
    assert figures["accuracy"] >= 0.5
    assert labelled["label"] == "ship-03"


def test_the_modified_lenet_learns_the_lines_and_can_start_afresh(fleet):
    from barnowl_training.classify.learner import Learner

    recordings = read_recordings(fleet, vessels)
    labels = labels_of(recordings)
    train, test = (
        plain_examples(in_split(recordings, split), labels, FEATURES["lofar"]) for split in ("train", "test")
    )
    learner = Learner(replace(RECIPES["lofar"], steps=120), labels)
    learner.fit(train)
    first = learner.logits(test.planes)
    assert learner.accuracy(test) >= 0.5
    learner.fit(train)
    assert np.allclose(learner.logits(test.planes), first, atol=0.2)


def test_the_gate_refuses_samples_that_do_not_help():
    from barnowl_training.classify.gan import gated_examples

    classes = np.arange(16) % 2
    planes = (classes[:, None, None, None] - 0.5 + np.zeros((16, 8, 128, 1))).astype(np.float32)
    real = Examples(planes, classes)
    recipe = replace(RECIPES["lofar"], steps=16, generated_per_class=16)
    gate = gated_examples(recipe, ["a", "b"], real, real, silently)
    assert gate.val_accuracy["1:0"] == 1
    assert gate.examples is real
    assert {ratio: np.bincount(mix.classes).tolist() for ratio, mix in gate.mixes.items()} == {
        "1:0": [8, 8],
        "1:1": [16, 16],
        "1:2": [24, 24],
    }


def test_the_quick_layers_equal_the_standard_ones():
    import keras

    from barnowl_training.classify.layers import FusedBatchNorm, UnrolledLstm

    values = np.random.default_rng(0).normal(1, 2, (6, 5, 4, 3)).astype(np.float32)
    ours, standard = UnrolledLstm(7), keras.layers.LSTM(7, return_sequences=True)
    expected = standard(values[..., 0])
    ours.build((6, 5, 4))
    ours.set_weights(standard.get_weights())
    assert np.allclose(ours(values[..., 0]), expected, atol=1e-5)
    ours, standard = FusedBatchNorm(momentum=0.5), keras.layers.BatchNormalization(momentum=0.5)
    for training in (True, False):
        assert np.allclose(ours(values, training=training), standard(values, training=training), atol=0.03)


def test_no_group_is_on_both_sides_of_a_fold(fleet):
    from barnowl_training.classify.aircraft_studies import folds_of

    recordings = [
        replace(one, clip=replace(one.clip, group=one.clip.group[:-5] + str(n % 3)))
        for n, one in enumerate(read_recordings(fleet, vessels))
    ]
    folds = folds_of(recordings, 3)
    assert sorted(one.clip.path for _, held in folds for one in held) == sorted(one.clip.path for one in recordings)
    for train, held in folds:
        assert {one.clip.group for one in train}.isdisjoint(one.clip.group for one in held)


@pytest.mark.parametrize(("int8", "kept"), [(0.95, True), (0.89, True), (0.889, False)])
def test_int8_is_kept_unless_it_costs_more_than_a_point(int8, kept):
    from barnowl_training.classify.train import keeps_int8

    assert keeps_int8({"float32": 0.9, "int8": int8}) == kept
