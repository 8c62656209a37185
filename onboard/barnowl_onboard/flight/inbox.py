"""Where the sensors' threads leave samples for the pipeline's."""

import threading
from collections import deque

from barnowl.records import Frame, Sample

# A frame that waits longer than this many is late for its alert, and the next shows nearly the same ground.
_MOST_FRAMES = 4
# Sound and telemetry are cheap and have no substitute. This is ten seconds of them, at PX4's rates.
_MOST_OTHERS = 2000


class Inbox:
    """`put` never blocks. When the processor falls behind, the oldest frames go, so that no time is lost."""

    def __init__(self) -> None:
        self._frames: deque[Frame] = deque(maxlen=_MOST_FRAMES)
        self._others: deque[Sample] = deque(maxlen=_MOST_OTHERS)
        self._changed = threading.Condition()
        self.dropped_frames = 0

    def put(self, sample: Sample) -> None:
        with self._changed:
            if isinstance(sample, Frame):
                self.dropped_frames += len(self._frames) == _MOST_FRAMES
                self._frames.append(sample)
            else:
                self._others.append(sample)
            self._changed.notify()

    def take(self, timeout_s: float) -> list[Sample]:
        """One frame at most, and everything else that waits, in time order."""
        with self._changed:
            self._changed.wait_for(lambda: self._frames or self._others, timeout_s)
            samples = list(self._others)
            self._others.clear()
            if self._frames:
                samples.append(self._frames.popleft())
        return sorted(samples, key=lambda sample: sample.at_s)
