"""Labelling a whole recording, and each stretch of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from barnowl.records import AUDIO_RATE_HZ, Sound
from barnowl_onboard.classify.classifier import BACKGROUND, Classifier
from barnowl_onboard.classify.windows import windows_of

SILENCE = "silence"
STEADY_OVER_S = 3.0
EVENT_S = 10.0
EVENT_SCORE = 0.8


@dataclass(frozen=True, slots=True)
class Stretch:
    start_s: float
    end_s: float
    label: str
    score: float


@dataclass(frozen=True, slots=True)
class Labelling:
    label: str
    score: float
    timeline: tuple[Stretch, ...]


def label_recording(classifier: Classifier, pieces: Iterable[Sound]) -> Labelling:
    """The label is the likeliest over all windows, unless that is the background and a long, clear stretch says
    otherwise: ten quiet minutes with one helicopter's pass are a recording of a helicopter."""
    features = classifier.features
    quiet = BACKGROUND if BACKGROUND in classifier.labels else SILENCE
    labels = list(dict.fromkeys([*classifier.labels, quiet]))
    ends_s, rows = [], []
    for end, window in windows_of(pieces, features.window_samples, features.hop_samples):
        row = np.zeros(len(labels))
        if np.ptp(window):
            row[: len(classifier.labels)] = softmax(classifier.logits(features.compute(window)[None])[0])
        else:
            row[labels.index(quiet)] = 1
        ends_s.append(end / AUDIO_RATE_HZ)
        rows.append(row)
    if not rows:
        return Labelling(quiet, 1.0, ())

    neighbours = max(round((STEADY_OVER_S - features.window_s) / features.hop_s / 2), 0)
    steady = uniform_filter1d(np.array(rows), 2 * neighbours + 1, axis=0)
    centres_s = np.array(ends_s) - features.window_s / 2
    borders_s = [0.0, *((centres_s[1:] + centres_s[:-1]) / 2).tolist(), ends_s[-1]]
    timeline = []
    for best, members in groupby(range(len(rows)), steady.argmax(axis=1).__getitem__):
        run = list(members)
        timeline.append(Stretch(borders_s[run[0]], borders_s[run[-1] + 1], labels[best], steady[run, best].mean()))

    sounding = [row for row in rows if quiet == BACKGROUND or not row[labels.index(quiet)]]
    overall = np.mean(sounding or rows, axis=0)
    label, score = labels[overall.argmax()], float(overall.max())
    events = [
        stretch
        for stretch in timeline
        if stretch.label != quiet and stretch.end_s - stretch.start_s >= EVENT_S and stretch.score >= EVENT_SCORE
    ]
    if label == BACKGROUND and events:
        longest = max(events, key=lambda stretch: stretch.end_s - stretch.start_s)
        label, score = longest.label, longest.score
    return Labelling(label, score, tuple(timeline))
