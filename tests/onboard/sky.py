"""Synthetic sounds for the shipped classifiers, and a classifier whose answer is written in the sound."""

from types import SimpleNamespace

import numpy as np
from scipy.signal import lfilter

from barnowl_onboard.classify.features import Features

RATE_HZ = 16_000


def helicopter(seconds, rate_hz=RATE_HZ):
    """A main rotor's slap and swish at 19 Hz, over a tail rotor's lines."""
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    rng = np.random.default_rng(0)
    slap = sum(np.cos(2 * np.pi * 19 * k * time_s) * np.exp(-k / 8) for k in range(1, 30))
    tail = sum(np.cos(2 * np.pi * 73 * k * time_s + k**2) * 0.6 / k**0.7 for k in range(1, 12))
    pole = np.exp(-2 * np.pi * 250 / rate_hz)
    swish = lfilter([1], [1, -pole], rng.standard_normal(len(time_s)))
    swish *= (0.5 + np.exp(3 * (np.cos(2 * np.pi * 19 * time_s) - 1))) / swish.std()
    return (0.04 * (slap + tail + swish)).astype(np.float32)


def birdsong(seconds):
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    chirps = np.sin(2 * np.pi * 3000 * time_s + 150 * np.sin(2 * np.pi * 5 * time_s)) * (time_s % 1.3 < 0.3)
    return (0.1 * chirps + np.random.default_rng(0).normal(0, 0.002, len(time_s))).astype(np.float32)


def scripted_classifier(labels=("background", "drone", "helicopter"), window_s=1, hop_s=0.5):
    """It hears `labels[n]` in a window whose samples are mostly n, as `script` makes them."""
    features = Features(window_s, hop_s, lambda sound: np.rint(np.median(sound, keepdims=True)))
    card = SimpleNamespace(method="scripted")
    return SimpleNamespace(
        card=card, labels=labels, features=features, logits=lambda batch: 12.0 * (batch == range(len(labels)))
    )


def script(*parts):
    """From (label's number, seconds)."""
    levels = np.concatenate([np.full(round(seconds * RATE_HZ), number) for number, seconds in parts])
    return (levels + 0.01 * (np.arange(len(levels)) % 2)).astype(np.float32)
