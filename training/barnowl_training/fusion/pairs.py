"""Pairs of a crop and a sound. No paired recordings are public, so each is drawn from the two sets in one split."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from barnowl.datasets.images import Split
from barnowl.errors import InputError
from barnowl.records import AUDIO_RATE_HZ, AudioBlock, Floats, Sound
from barnowl_onboard.fusion.classifier import Classifier, Contacts
from barnowl_onboard.fusion.features import SOUND_SAMPLES
from barnowl_onboard.fusion.judge import Extractors
from barnowl_onboard.sound.detector import CallDetector
from barnowl_onboard.thermal.detector import PersonDetector
from barnowl_training.fusion import pictures
from barnowl_training.fusion.detectors import Detectors
from barnowl_training.fusion.pictures import Sighting
from barnowl_training.fusion.sounds import PAPER_OTHERS, PAPER_PEOPLE, SoundShelf, mix
from barnowl_training.sound.examples import random_whistle

PAPER_SNR_DB = 0.0
FLIGHT_SNRS_DB = (-10.0, -25.0)
LEAD_SAMPLES = 3 * AUDIO_RATE_HZ
"""Rotor noise before the sound, from which the call detector learns the background."""
CALLS = ("shouting", "shouting", "shouting", "crying", "voice", "whistle")
NOT_CALLS = ("other", "other", "rotors")
FALSE_ALARM_SNRS_DB = (-14.0, 2.0)
TOO_FEW = "the data gives too few people or false alarms of some kind; raise --share, or see docs/models/fusion.md"
NOBODY, SEEN_ONLY, HEARD_ONLY, BOTH = range(4)
CASES = ("nobody", "seen only", "heard only", "both")
# (case, its crop, its sound, how many in a hundred). Half hold nobody, and some sounds are the detector's false alarms.
RECIPE = (
    (NOBODY, "false", "other", 44),
    (NOBODY, "false", "false alarm", 2),
    (NOBODY, "none", "false alarm", 4),
    (SEEN_ONLY, "person", "other", 24),
    (SEEN_ONLY, "person", "false alarm", 1),
    (HEARD_ONLY, "none", "call", 6),
    (HEARD_ONLY, "false", "call", 4),
    (BOTH, "person", "call", 15),
)


class Examples(NamedTuple):
    """Crops or sounds, after their network."""

    features: NDArray[np.float32]
    scores: Floats
    """The first stage's."""
    person: NDArray[np.bool_]
    groups: NDArray[np.str_]

    def take(self, rows: NDArray[Any]) -> Examples:
        return Examples(self.features[rows], self.scores[rows], self.person[rows], self.groups[rows])

    def draw(self, rng: np.random.Generator, count: int) -> Examples:
        """`count` of them, each as often as the others."""
        if not len(self.scores):
            raise InputError(TOO_FEW)
        return self.take(rng.permutation(np.resize(rng.permutation(len(self.scores)), count)))


class Pairs(NamedTuple):
    images: Examples
    sounds: Examples

    @property
    def contacts(self) -> Contacts:
        return Contacts(self.images.features, self.images.scores, self.sounds.features, self.sounds.scores)

    @property
    def cases(self) -> NDArray[np.int_]:
        return np.asarray(SEEN_ONLY * self.images.person + HEARD_ONLY * self.sounds.person)

    @property
    def person(self) -> NDArray[np.bool_]:
        return self.images.person | self.sounds.person


def join(parts: Iterable[Examples]) -> Examples:
    if not (columns := [np.concatenate(column) for column in zip(*parts, strict=True)]):
        raise InputError(TOO_FEW)
    return Examples(*columns)


class Sampler:
    """One split's examples, the same on every run. `share` thins them out for a quick run."""

    def __init__(self, data: Path, split: Split, extractors: Extractors, detectors: Detectors, share: float) -> None:
        self._data, self._split, self._extractors, self._share = data, split, extractors, share
        self._detectors = detectors
        self._shelf = SoundShelf(data, split)

    def paper_pairs(self) -> Pairs:
        """The paper's task: a boxed person with a human sound, or an empty place with a machine's or the wind's."""
        rng, each = self._rng(0), self._count(1600)
        people = self._images(rng, pictures.boxed_people(self._frames), each)
        places = self._images(rng, pictures.empty_places(rng, self._frames, 12), each)
        sounds = [self._sounds(rng, list(kinds), PAPER_SNR_DB, each // 2) for kinds in (PAPER_PEOPLE, PAPER_OTHERS)]
        images = join(part.draw(rng, 2 * each) for part in (people, places))
        return Pairs(images, join(part.draw(rng, 2 * each) for part in sounds))

    def candidates(self, sources: Sequence[str] | None = None) -> Examples:
        """The first stage's candidates in real frames, true and false."""
        frames = pictures.real_scenes(self._data, self._split, sources, self._every) if sources else self._frames
        found = pictures.candidates(pictures.with_reduced(frames), self._detector)
        return self._by_truth(self._rng(1), found, 2000)

    def overhead_candidates(self) -> Examples:
        rng = self._rng(6)
        scenes = pictures.overhead_scenes(rng, self._data, self._split, 3 if self._split == "train" else 8, self._every)
        return self._by_truth(rng, pictures.candidates(scenes, self._detector), 1500)

    def rendered_candidates(self) -> Examples:
        rng = self._rng(2)
        scenes = pictures.rendered_scenes(rng, self._count(3000))
        return self._by_truth(rng, pictures.candidates(scenes, self._detector), 1000)

    def unscored_sounds(self) -> Examples:
        """Calls and other sounds that are loud enough to raise an event, without the cost of asking the detector."""
        rng = self._rng(3)
        return join(self._sounds(rng, kinds, FALSE_ALARM_SNRS_DB, self._count(1500)) for kinds in (CALLS, NOT_CALLS))

    def scored_sounds(self, snr_db: float | tuple[float, float]) -> Examples:
        rng, detector = self._rng(4), CallDetector(self._detectors.calls)
        calls = self._sounds(rng, CALLS, snr_db, self._count(300), detector)
        return join([calls, self._sounds(rng, NOT_CALLS, snr_db, self._count(200), detector), self._false_alarms])

    @cached_property
    def _false_alarms(self) -> Examples:
        """Other sounds that the call detector reports. It is tried on loud ones, to find enough."""
        detector = CallDetector(self._detectors.calls)
        sounds = self._sounds(self._rng(5), ["other"], FALSE_ALARM_SNRS_DB, self._count(900), detector)
        return sounds.take(sounds.scores > 0)

    @cached_property
    def _detector(self) -> PersonDetector:
        return (pictures.mining_detector if self._split == "train" else PersonDetector)(self._detectors.heat)

    @cached_property
    def _frames(self) -> list[pictures.Scene]:
        return list(pictures.real_scenes(self._data, self._split, every=self._every))

    @property
    def _every(self) -> int:
        return round(1 / self._share)

    def _count(self, whole: int) -> int:
        return max(round(whole * self._share), 16)

    def _rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([stream, *self._split.encode()])

    def _by_truth(self, rng: np.random.Generator, found: Iterable[Sighting], most: int) -> Examples:
        every = list(found)
        kinds = [[one for one in every if one.person == person] for person in (True, False)]
        if self._split == "train":
            kinds[1] = sorted(kinds[1], key=lambda one: -one.score)[: self._count(most)]
        return join(self._images(rng, kind, self._count(most)) for kind in kinds if kind)

    def _images(self, rng: np.random.Generator, found: Iterable[Sighting], most: int) -> Examples:
        every = list(found)
        chosen = [every[index] for index in rng.permutation(len(every))[:most]]
        return _examples(
            (self._extractors.image_features(one.crop), one.score, one.person, one.group) for one in chosen
        )

    def _sounds(
        self,
        rng: np.random.Generator,
        kinds: Sequence[str],
        snr_db: float | tuple[float, float],
        count: int,
        detector: CallDetector | None = None,
    ) -> Examples:
        rows = []
        for number in range(count):
            kind = kinds[number % len(kinds)]
            sound, group = self._shelf.rotors(rng, SOUND_SAMPLES + (LEAD_SAMPLES if detector else 0)), f"{kind}{number}"
            if kind == "whistle" and self._split != "test":  # the few real ones are too few to learn from
                sound = mix(rng, random_whistle(rng), sound, _snr_db(rng, snr_db))
            elif kind != "rotors":
                source, clip = self._shelf.draw(rng, kind)
                sound, group = mix(rng, source, sound, _snr_db(rng, snr_db)), clip.group
            score = _event_score(detector, sound) if detector else 0.0
            person = kind in (*CALLS, *PAPER_PEOPLE)
            rows.append((self._extractors.sound_features(sound[-SOUND_SAMPLES:]), score, person, group))
        return _examples(rows)


def four_cases(candidates: Examples, sounds: Examples, classifier: Classifier, hundreds: int = 80) -> Pairs:
    """Contacts by `RECIPE`. A call that the detector missed makes no contact, unless the caller was also seen."""
    rng = np.random.default_rng(0)
    blank = Examples(classifier.no_image[None].astype(np.float32), np.zeros(1), np.zeros(1, bool), np.array([""]))
    crops = {"person": candidates.take(candidates.person), "false": candidates.take(~candidates.person), "none": blank}
    kinds = {
        "call": sounds.take(sounds.person),
        "other": sounds.take(~sounds.person & (sounds.scores == 0)),
        "false alarm": sounds.take(~sounds.person & (sounds.scores > 0)),
    }
    rows = [row for row in RECIPE if len(kinds[row[2]].scores)]
    images = join(crops[crop].draw(rng, count * hundreds) for _, crop, _, count in rows)
    heard = join(kinds[sound].draw(rng, count * hundreds) for _, _, sound, count in rows)
    raised = images.person | ~heard.person | (heard.scores > 0)
    return Pairs(images.take(raised), heard.take(raised))


def _examples(rows: Iterable[tuple[NDArray[np.float32], float, bool, str]]) -> Examples:
    columns = [np.array(column) for column in zip(*rows, strict=True)]
    if not columns:
        raise InputError(TOO_FEW)
    return Examples(columns[0], columns[1].astype(float), columns[2], columns[3])


def _snr_db(rng: np.random.Generator, snr_db: float | tuple[float, float]) -> float:
    return float(rng.uniform(*snr_db)) if isinstance(snr_db, tuple) else snr_db


def _event_score(detector: CallDetector, sound: Sound) -> float:
    events = detector.feed(AudioBlock(0.0, sound)) + detector.finish()
    return max((event.score for event in events if event.end_s > LEAD_SAMPLES / AUDIO_RATE_HZ), default=0.0)
