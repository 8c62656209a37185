"""Finding calls and whistles in a stream of sound."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, AudioBlock, Floats, SoundEvent, SoundLabel
from barnowl_onboard.inference import SHIPPED_MODELS, ModelCard, Network, read_card
from barnowl_onboard.sound.features import HOP_SAMPLES, INPUT_SHAPE, SLOT_FRAMES
from barnowl_onboard.sound.measure import SHORTEST_GAP_FRAMES, measure_voice, measure_whistle
from barnowl_onboard.sound.scorer import SLOT_S, SlotScorer

SHIPPED_MODEL = SHIPPED_MODELS / "sound.tflite"
LABELS: tuple[SoundLabel, ...] = ("voice", "whistle")
FRAME_S = HOP_SAMPLES / AUDIO_RATE_HZ
# An event needs one slot over the threshold, and spreads over its neighbours down to this far below it.
HOLD_LOGITS = {"voice": 1.5, "whistle": 3.0}
BRIDGED_SLOTS = 2
LONGEST_EVENT_SLOTS = 31
CLOCK_JITTER_S = 0.1
LONGEST_FILLED_GAP_S = 1.0
# Three blasts are the distress signal. They belong together if they come this close in time and pitch.
SIGNAL_BLASTS, SIGNAL_GAP_S, SIGNAL_PITCH_SHARE = 3, 2.5, 0.05
# A motor's whine can pass for one faint blast, but seldom for three: those may each be this far under the threshold.
FAINT_BLAST_LOGITS = 2.3
# So may a single one that is louder than any whine, and than any bird heard from the air.
LOUD_BLAST_SNR_DB = -6.0
SIGNAL_BONUS = 0.08


class SoundCard(ModelCard):
    kind: Literal["sound"] = "sound"
    format_version: Literal[1] = 1
    voice_threshold: float
    whistle_threshold: float
    """Both are logits."""
    data_licences: tuple[str, ...] = ()


@dataclass(slots=True)
class _Run:
    """Slots that may become an event."""

    first: int
    last: int
    margin: float


class CallDetector:
    """Events come about a second after they end, whatever the size of the blocks.

    A score runs from 0.5 at the threshold to 0.92. Whistle blasts that are well apart come as an event each, with
    `blasts` counting up; from the third on, the score is 0.08 higher. Of a faint signal, only the third comes.
    """

    def __init__(self, model: Path | None = None) -> None:
        model = model or SHIPPED_MODEL
        self._network = Network(model)
        card = read_card(model, SoundCard)
        if self._network.input_shape != (1, *INPUT_SHAPE):
            raise InputError(f"{model}: this model does not fit this code (its input differs); train it again")
        self._thresholds = (card.voice_threshold, card.whistle_threshold)
        self._faint_logits = min(FAINT_BLAST_LOGITS, max(card.whistle_threshold, 0))  # never below even odds
        self._blanks: deque[tuple[float, float]] = deque(maxlen=32)
        self._last_whistle: SoundEvent | None = None
        self._restart()

    def feed(self, block: AudioBlock) -> list[SoundEvent]:
        events = []
        samples = block.samples
        gap_s = block.at_s - self._end_s if self._scorer.sample_count else 0.0
        if not -CLOCK_JITTER_S <= gap_s <= LONGEST_FILLED_GAP_S:
            events = self._flush()
        elif gap_s > CLOCK_JITTER_S:
            samples = np.pad(samples, (round(gap_s * AUDIO_RATE_HZ), 0))
        # The microphone's clock drifts against the flight clock, so the newest block says when the run began.
        self._origin_s = block.end_s - (self._scorer.sample_count + len(samples)) / AUDIO_RATE_HZ
        return events + self._cut(self._scorer.feed(samples))

    def finish(self) -> list[SoundEvent]:
        """The events still under way. The detector is then ready for another recording."""
        events = self._flush()
        self._blanks.clear()
        self._last_whistle = None
        return events

    def blank(self, start_s: float, end_s: float) -> None:
        """Hear no voice in this time, as while the camera's shutter clicks. Whistles are still heard."""
        self._blanks.append((start_s, end_s))

    @property
    def _end_s(self) -> float:
        return self._origin_s + self._scorer.sample_count / AUDIO_RATE_HZ

    def _restart(self) -> None:
        self._scorer = SlotScorer(self._network)
        self._runs: dict[SoundLabel, _Run] = {}
        self._slot = 0
        self._origin_s = 0.0

    def _flush(self) -> list[SoundEvent]:
        events = self._cut(self._scorer.finish())
        for label in list(self._runs):
            events += self._close(label)
        self._restart()
        return events

    def _cut(self, slots: Iterable[Floats]) -> list[SoundEvent]:
        events = []
        for logits in slots:
            at_s = self._origin_s + (self._slot + 0.5) * SLOT_S
            blanked = any(start_s - SLOT_S <= at_s <= end_s + SLOT_S for start_s, end_s in self._blanks)
            for label, logit, threshold in zip(LABELS, logits, self._thresholds, strict=True):
                events += self._follow(label, -math.inf if blanked and label == "voice" else float(logit) - threshold)
            self._slot += 1
        return events

    def _follow(self, label: SoundLabel, margin: float) -> list[SoundEvent]:
        if margin > -HOLD_LOGITS[label]:
            run = self._runs.setdefault(label, _Run(self._slot, self._slot, margin))
            run.last, run.margin = self._slot, max(run.margin, margin)
        if label not in self._runs:
            return []
        run = self._runs[label]
        over = self._slot - run.last > BRIDGED_SLOTS or self._slot + 1 - run.first >= LONGEST_EVENT_SLOTS
        return self._close(label) if over else []

    def _close(self, label: SoundLabel) -> list[SoundEvent]:
        run = self._runs.pop(label)
        if run.margin < (-self._faint_logits if label == "whistle" else 0):
            return []
        oldest, spectra = self._scorer.recent_spectra()
        first, end = run.first * SLOT_FRAMES - oldest, (run.last + 1) * SLOT_FRAMES - oldest
        found = (measure_whistle if label == "whistle" else measure_voice)(spectra, first, end)
        start_s, end_s = (self._origin_s + (oldest + frame + 0.5) * FRAME_S for frame in found.frames)
        event = SoundEvent(
            start_s=round(min(start_s, self._end_s), 3),
            end_s=round(min(end_s, self._end_s), 3),
            label=label,
            score=0.5 + (0.5 - SIGNAL_BONUS) * math.tanh(max(run.margin, 0) / 3),
            level_dbfs=10 * math.log10(found.power),
            snr_db=10 * math.log10(found.power / found.noise_power),
            pitch_hz=found.pitch_hz,
            blasts=found.blasts,
            pitch_sigma_hz=found.pitch_sigma_hz,
        )
        if label == "whistle":
            event = self._count_blasts(event)
        believed = run.margin >= 0 or event.blasts >= SIGNAL_BLASTS or event.snr_db >= LOUD_BLAST_SNR_DB
        return [event] if believed else []

    def _count_blasts(self, event: SoundEvent) -> SoundEvent:
        last = self._last_whistle
        if last and last.pitch_hz and event.pitch_hz:
            gap_s = event.start_s - last.end_s
            if gap_s < SIGNAL_GAP_S and abs(event.pitch_hz / last.pitch_hz - 1) < SIGNAL_PITCH_SHARE:
                continued = gap_s < SHORTEST_GAP_FRAMES * FRAME_S  # one long blast, cut in two
                event = replace(event, blasts=last.blasts + event.blasts - continued)
        if event.blasts >= SIGNAL_BLASTS:
            event = replace(event, score=event.score + SIGNAL_BONUS)
        self._last_whistle = event
        return event
