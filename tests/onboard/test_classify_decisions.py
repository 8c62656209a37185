from itertools import groupby

import numpy as np
import pytest

from barnowl.errors import InputError
from barnowl_onboard.classify.timeline import label_recording
from barnowl_onboard.classify.watch import HOLD_S, AirspaceWatch
from tests.onboard.sky import RATE_HZ, script, scripted_classifier

QUIET, DRONE, HELICOPTER = range(3)


def test_one_pass_in_a_long_quiet_recording_names_it():
    labelling = label_recording(scripted_classifier(), [script((QUIET, 60), (HELICOPTER, 15), (QUIET, 45.2))])
    assert labelling.label == "helicopter"
    assert [stretch.label for stretch in labelling.timeline] == ["background", "helicopter", "background"]
    assert [stretch.start_s for stretch in labelling.timeline] == pytest.approx([0, 60, 75], abs=0.5)
    assert labelling.timeline[-1].end_s == pytest.approx(120.2)


def test_a_brief_sound_is_in_the_timeline_but_does_not_name_the_recording():
    labelling = label_recording(scripted_classifier(), [script((QUIET, 20), (DRONE, 4), (QUIET, 20))])
    assert labelling.label == "background"
    assert labelling.timeline[1].label == "drone"


def test_digital_silence_is_no_ship():
    ships, silence = scripted_classifier(("ferry", "tanker")), np.zeros(20 * RATE_HZ, np.float32)
    assert label_recording(ships, [silence]).label == "silence"
    labelling = label_recording(ships, [silence, script((1, 5))])
    assert (labelling.label, labelling.timeline[0].label) == ("tanker", "silence")


def changes(sound, pieces=1):
    watch = AirspaceWatch([scripted_classifier()])
    decisions = [decision for piece in np.array_split(sound, pieces) for decision in watch.feed(piece)]
    return [(heard, next(run).at_s) for heard, run in groupby(decisions, lambda decision: decision.heard)]


def test_a_warning_comes_within_five_seconds_and_rides_out_a_lull():
    sound = script((QUIET, 10), (HELICOPTER, 10), (QUIET, 5), (HELICOPTER, 10), (QUIET, 20))
    (_, _), (heard, from_s), (_, until_s) = changes(sound)
    assert heard == "helicopter"
    assert 10 < from_s <= 15
    assert 35 + HOLD_S <= until_s <= 40 + HOLD_S
    assert changes(sound, pieces=777) == changes(sound)


def test_a_second_of_helicopter_raises_nothing():
    assert changes(script((QUIET, 8), (HELICOPTER, 1), (QUIET, 8))) == [("background", 5.0)]


def test_a_helicopter_outranks_a_drone_that_is_still_held():
    (first, _), (second, from_s) = changes(script((DRONE, 10), (HELICOPTER, 6)))
    assert (first, second) == ("drone", "helicopter")
    assert from_s <= 15


def test_a_model_that_knows_no_helicopter_cannot_keep_watch():
    with pytest.raises(InputError, match="knows ferry, tanker"):
        AirspaceWatch([scripted_classifier(("ferry", "tanker"))])
