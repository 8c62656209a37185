"""Floors under the figures in the detector's and fusion's cards, on the real test splits."""

import json

import pytest

from barnowl.datasets.images import labelled_images
from barnowl_cli.main import build_app
from barnowl_onboard import inference
from barnowl_onboard.fusion.judge import Fusion
from barnowl_onboard.thermal.detector import PersonDetector
from barnowl_training.fusion.detectors import Detectors
from barnowl_training.thermal.evaluation import LOWEST_SCORE, evaluate_images

pytestmark = [pytest.mark.data, pytest.mark.usefixtures("networks_remembering")]


@pytest.mark.parametrize(
    ("in_ncnn", "source", "scale", "ap50", "recall"),
    [
        (False, "hit_uav", 1, 0.87, 0.885),
        (True, "hit_uav", 1, 0.87, 0.885),
        (False, "hit_uav", 0.5, 0.8, 0.875),
        (False, "aos_forest", 1, 0.5, 0.86),
        (False, "aos_field", 1, 0.9, 0.9),
    ],
)
def test_the_person_detector(data, monkeypatch, in_ncnn, source, scale, ap50, recall):
    monkeypatch.setattr(inference, "lacks_int8_dot_product", lambda: in_ncnn)
    figures = evaluate_images(PersonDetector(min_score=LOWEST_SCORE), labelled_images(data, source, "test"), scale)
    assert figures["ap50"] >= ap50
    assert figures["recall"] >= recall


@pytest.mark.train
def test_fusion(data):
    """With every real candidate of the test split, as a part has too few false ones to show the calibration."""
    from barnowl_training.fusion.evaluation import Evaluation, paper_accuracy, score_cases, score_sightings
    from barnowl_training.fusion.pairs import FLIGHT_SNRS_DB, Sampler, four_cases

    fusion = Fusion()
    whole, part = (Sampler(data, "test", fusion.extractors, Detectors(), share) for share in (1, 0.1))
    assert paper_accuracy(fusion.classifier.paper, whole.paper_pairs()) >= 0.987
    result, candidates = Evaluation(fusion.card.doubtful_below), whole.candidates()
    score_sightings(result, fusion, "rendered", part.rendered_candidates())
    assert result.figures["rendered_recall"][0] >= 0.9
    for snr_db in FLIGHT_SNRS_DB:
        score_cases(result, fusion, four_cases(candidates, part.scored_sounds(snr_db), fusion.classifier), snr_db)
        assert result.figures[f"silent_recall_at_{snr_db:.0f}db"][0] >= 0.95
        assert result.figures[f"false_candidates_demoted_at_{snr_db:.0f}db"][0] >= 0.49
        assert result.figures[f"expected_calibration_error_at_{snr_db:.0f}db"][0] <= 0.05


@pytest.mark.train
def test_the_command_scores_and_plots_fusion_on_a_part_of_the_data(data, tmp_path, capsys):
    options = ["--data", str(data), "--share", "0.05", "--no-rivals", "--plot", str(tmp_path / "plot.png"), "--json"]
    build_app()(["evaluate", "fusion", *options], result_action="return_value")
    figures = json.loads(capsys.readouterr().out)
    assert abs(figures["val_accuracy_int8"] - figures["val_accuracy_float"]) <= 0.01
    low, high = figures["paper_accuracy_interval"]
    assert low <= figures["paper_accuracy"] <= high
    assert high >= 0.987
    assert figures["silent_recall_interval"][1] >= 0.95
    assert "pairs drawn" in figures["basis"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
