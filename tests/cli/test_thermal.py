import json

import cv2
import numpy as np
import pytest

from barnowl.settings import Settings
from barnowl_onboard.thermal.contrast import to_grey
from barnowl_onboard.thermal.detector import SHIPPED_MODEL, PersonDetector
from tests.onboard.thermal_scenes import people_at, write_video

PLACES = [(60, 50), (180, 130)]


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_detect_finds_the_same_people_however_the_frame_was_saved(barnowl, tmp_path):
    counts = people_at(PLACES)
    grey = to_grey(counts)
    cv2.imwrite(str(tmp_path / "raw.tif"), counts)
    write_video(tmp_path / "black.mp4", [~grey] * 2)
    write_video(tmp_path / "rainbow.mp4", [cv2.applyColorMap(grey, cv2.COLORMAP_JET)] * 2)
    write_video(tmp_path / "large.mp4", [cv2.resize(cv2.applyColorMap(grey, cv2.COLORMAP_INFERNO), (1280, 960))])
    result = barnowl("detect", "raw.tif", "black.mp4", "rainbow.mp4", "large.mp4", "--json", "--save", "marked")
    assert [line["frame"] for line in lines(result)] == [0, 0, 1, 0, 1, 0]
    for line in lines(result):
        boxes = np.array(sorted(person["box"] for person in line["people"])) / (5 if "large" in line["file"] else 1)
        assert boxes[:, :2] + boxes[:, 2:] / 2 == pytest.approx(np.array(PLACES), abs=4), line["file"]
    assert result.stderr.count("read as black-hot") == 1
    assert len(list((tmp_path / "marked").glob("*.jpg"))) == 6


def test_a_damaged_file_fails_the_command_but_hides_nobody(barnowl, tmp_path):
    (tmp_path / "1.png").write_bytes(b"half a download")
    cv2.imwrite(str(tmp_path / "2.png"), people_at(PLACES))
    result = barnowl("detect", ".", check=False)
    assert result.returncode != 0
    assert "1.png: not an image" in result.stderr
    assert "people in 1 of 1 frames" in result.stdout


@pytest.mark.train
def test_fine_tuning_makes_a_model_that_flies_and_scores_it_on_a_held_back_flight(barnowl, tmp_path):
    for seed, flight in enumerate(["monday", "monday", "val"]):
        (folder := tmp_path / "ours" / flight).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{seed}.png"), people_at([(128, 96)], seed))
        (folder / f"{seed}.txt").write_text("0 0.5 0.5 0.1 0.13\n")
    old, new = lines(barnowl("train", "thermal", "--data", "ours", "--out", "new.tflite", "--steps", 2, "--json"))
    assert [(row["model"], row["frames"], row["found"]) for row in (old, new)] == [("shipped", 1, 1), ("new", 1, 1)]
    detector = PersonDetector(Settings.model_validate({"models": {"thermal": tmp_path / "new.tflite"}}).models.thermal)
    assert detector.card.fine_tuned_on == ["monday"]
    assert detector.card.recall_by_length_px == PersonDetector().card.recall_by_length_px
    assert (tmp_path / "new.npz").read_bytes() != SHIPPED_MODEL.with_suffix(".npz").read_bytes()
    assert sorted(path.name for path in tmp_path.glob("new*")) == ["new.json", "new.npz", "new.tflite"]
