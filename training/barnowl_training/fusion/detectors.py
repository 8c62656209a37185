"""The first stage, whose candidates fusion learns from and is scored on."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from barnowl_onboard.inference import read_card
from barnowl_onboard.sound import detector as sound
from barnowl_onboard.thermal import detector as thermal


@dataclass(frozen=True)
class Detectors:
    """Two `.tflite` files. A digest changes with the weights and with the thresholds, and with nothing else."""

    heat: Path = thermal.SHIPPED_MODEL
    calls: Path = sound.SHIPPED_MODEL

    @classmethod
    def chosen(cls, heat: Path | None, calls: Path | None) -> Detectors:
        return cls(heat or cls.heat, calls or cls.calls)

    def heat_digest(self) -> str:
        card = thermal.PersonDetector(self.heat).card
        return digest(self.heat.read_bytes(), f"{card.min_score} {card.logit_gain} {card.logit_offset}".encode())

    def calls_digest(self) -> str:
        sound.CallDetector(self.calls)  # refuses a missing or unfit model by name
        card = read_card(self.calls, sound.SoundCard)
        return digest(self.calls.read_bytes(), f"{card.voice_threshold} {card.whistle_threshold}".encode())

    def digest(self) -> str:
        return f"{self.heat_digest()}-{self.calls_digest()}"


def digest(*contents: bytes) -> str:
    return hashlib.sha256(b"".join(contents)).hexdigest()[:8]
