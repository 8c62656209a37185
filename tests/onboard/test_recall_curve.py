"""The recall that the payload reports is that of the model's own card."""

import pytest

from barnowl import wire
from barnowl_onboard.reporting.recall import recall_curve
from barnowl_onboard.thermal.detector import ThermalCard


def test_lengths_in_pixels_become_pixel_sizes_for_people_in_both_postures(tmp_path):
    ThermalCard(min_score=0.5, recall_by_length_px={17: 0.9, 10: 0.5, 34: 1.0}).save_beside(tmp_path / "own.tflite")
    curve = dict(recall_curve(tmp_path / "own.tflite"))
    assert curve[0.1] == pytest.approx((0.9 + 0.5) / 2)
    assert curve[0.17] == pytest.approx(0.5 / 2), "nothing is claimed for people shorter than any that were measured"


def test_a_card_with_no_table_claims_nothing(tmp_path):
    ThermalCard(min_score=0.5).save_beside(tmp_path / "own.tflite")
    assert recall_curve(tmp_path / "own.tflite") == ()


def test_the_shipped_curve_fits_in_a_track():
    point = wire.TrackPoint(utc_s=0, lat=0, lon=0, height_agl_m=30, heading_deg=0)
    track = wire.Track(aircraft="owl", flight="f", number=0, points=[point], recall=recall_curve())
    assert max(share for _, share in wire.decode(wire.encode(track)).recall) > 0.5
