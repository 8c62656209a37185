import io

import numpy as np
import pytest
import soundfile

from barnowl.records import AudioBlock
from barnowl_onboard.reporting.media import clip_ogg
from barnowl_onboard.sound_history import SoundHistory


@pytest.mark.parametrize("spoilt", [np.nan, np.inf])
def test_one_bad_sample_does_not_silence_the_clip(spoilt):
    tone, history = np.sin(np.arange(16_000, dtype=np.float32)), SoundHistory()
    tone[100] = spoilt
    history.add(AudioBlock(0, tone))
    heard, _ = soundfile.read(io.BytesIO(clip_ogg(history.around(0.5, 1))))
    assert heard.std() == pytest.approx(0.7 / np.sqrt(2), rel=0.1)
