"""Judging one contact from its best crops and the sound of that moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from barnowl.records import Evidence, Pixels, Sound
from barnowl_onboard.fusion.classifier import ARRAYS_FILE, IMAGE_FILE, SOUND_FILE, Contacts, FusionCard, load_classifier
from barnowl_onboard.fusion.features import SOUND_SECONDS, cut_crop, image_input, sound_input
from barnowl_onboard.inference import SHIPPED_MODELS, Network, read_card

__all__ = ["MOST_CROPS", "SHIPPED_FUSION", "SOUND_SECONDS", "Extractors", "Fusion", "Verdict", "cut_crop"]

SHIPPED_FUSION = SHIPPED_MODELS / "fusion"
MOST_CROPS = 3
HEARD_ABOVE = 0.5


@dataclass(frozen=True, slots=True)
class Verdict:
    confidence: float
    evidence: Evidence


class Extractors:
    """The two ResNeXts of a model folder. Each gives 1,024 features."""

    def __init__(self, folder: Path) -> None:
        self._image, self._sound = Network(folder / IMAGE_FILE), Network(folder / SOUND_FILE)
        self.crop_px = self._image.input_shape[1]

    def image_features(self, crop: Pixels) -> NDArray[np.float32]:
        """The mean of the crop's and its mirror image's, which is steadier than either."""
        plane = image_input(crop, self.crop_px)[None]
        return np.asarray((self._image.run(plane)[0] + self._image.run(plane[:, :, ::-1])[0]).ravel() / 2, np.float32)

    def sound_features(self, sound: Sound) -> NDArray[np.float32]:
        return self._sound.run(sound_input(sound)[None])[0].ravel()


class Fusion:
    """The second stage. An instance must stay with one thread at a time."""

    def __init__(self, folder: Path | None = None) -> None:
        folder = folder or SHIPPED_FUSION
        self.card = read_card(folder / ARRAYS_FILE, FusionCard)
        self.classifier = load_classifier(folder / ARRAYS_FILE)
        self.extractors = Extractors(folder)

    def judge(self, crops: Sequence[Pixels], heat_score: float, sound: Sound | None, sound_score: float) -> Verdict:
        """`crops` come from `cut_crop`, best first, and may be none. The scores are the first stage's.

        `sound` is `SOUND_SECONDS` round the call, or None from a dead microphone. It counts only if the call detector
        heard something (`sound_score` above 0), and then it can only raise the confidence.
        """
        seen = len(crops) > 0
        image_features, sound_features = self.classifier.no_image, self.classifier.no_sound
        if seen:
            image_features = np.mean([self.extractors.image_features(crop) for crop in crops[:MOST_CROPS]], axis=0)
        if sound_score > 0 and sound is not None and sound.any() and np.isfinite(sound).all():
            sound_features = self.extractors.sound_features(sound).astype(np.float64)
        elif seen:
            sound_score = 0.0
        heat_scores = np.array([max(heat_score, np.finfo(float).tiny) if seen else 0.0])
        contact = Contacts(image_features[None], heat_scores, sound_features[None], np.array([sound_score]))
        confidence = float(self.classifier.confidences(contact)[0])
        if not seen:
            return Verdict(confidence, "sound" if sound_score > 0 else "heat")
        return Verdict(confidence, "both" if self.classifier.heard(contact)[0] > HEARD_ABOVE else "heat")
