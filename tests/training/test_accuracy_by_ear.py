"""Floors under the figures in the call detector's and the watch's cards, on the real test splits."""

from functools import cache

import pytest

from barnowl.datasets.audio import Clip
from barnowl_onboard.classify.classifier import Classifier, find_model
from barnowl_onboard.classify.watch import WATCH_MODELS
from barnowl_training.classify.examples import silently
from barnowl_training.classify.watch_trials import watch_rows
from barnowl_training.sound.evaluate import Bench

pytestmark = [pytest.mark.data, pytest.mark.usefixtures("networks_remembering")]

READ_ONCE = cache(Clip.read)


@pytest.fixture(autouse=True)
def decoding_once(monkeypatch):
    monkeypatch.setattr(Clip, "read", READ_ONCE)


def test_the_call_detector(data):
    bench = Bench(data)
    calls = [clip for clip in bench.clips if clip.is_call]
    for snr_db, floor in {0: 0.93, -10: 0.85, -15: 0.57}.items():
        assert bench.tally(calls, snr_db, "voice").share >= floor
    assert bench.tally([clip for clip in bench.clips if clip.role == "whistle"], -10, "whistle").share >= 0.75
    assert bench.tally([clip for clip in bench.clips if clip.role == "negative"], -10, None).share <= 0.13
    assert sum(len(bench.events(flight)) for flight in bench.flights) <= 1


def test_the_airspace_watch(data):
    models = [Classifier(find_model(name)) for name in WATCH_MODELS]
    warnings = {row["sound"]: row.get("helicopter_warnings") for row in watch_rows(data, models, "test", silently)}
    assert warnings["helicopter"] >= 4
    assert warnings["helicopter + own drone"] >= 1
    assert warnings["background"] <= 1
    assert warnings["own drone"] == 0
