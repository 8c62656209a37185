"""The last few seconds of sound, for a contact's clip."""

from collections import deque

import numpy as np

from barnowl.records import AUDIO_RATE_HZ, AudioBlock, Sound

KEPT_S = 20.0


class SoundHistory:
    def __init__(self) -> None:
        self._blocks: deque[AudioBlock] = deque()

    def add(self, block: AudioBlock) -> None:
        self._blocks.append(block)
        while block.at_s - self._blocks[0].end_s > KEPT_S:
            self._blocks.popleft()

    def around(self, at_s: float, seconds: float) -> Sound | None:
        """Centred on `at_s`, or as nearly as what has been heard allows. None if nothing was heard then."""
        if not self._blocks or not self._blocks[0].at_s - seconds / 2 < at_s < self._blocks[-1].end_s + seconds / 2:
            return None
        start_s = max(min(at_s - seconds / 2, self._blocks[-1].end_s - seconds), self._blocks[0].at_s)
        clip = np.zeros(round(seconds * AUDIO_RATE_HZ), np.float32)
        for block in self._blocks:
            offset = round((block.at_s - start_s) * AUDIO_RATE_HZ)
            first, last = max(offset, 0), min(offset + len(block.samples), len(clip))
            if first < last:
                clip[first:last] = block.samples[first - offset : last - offset]
        clip[~np.isfinite(clip)] = 0  # one such sample, as a float WAV can hold, would silence the whole clip
        return clip if clip.any() else None
