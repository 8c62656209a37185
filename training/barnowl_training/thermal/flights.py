"""Dividing a team's labelled images by flight, so that a model is never scored on a flight that it learnt from."""

import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from barnowl.datasets.images import LabelledImage, read_training_folder
from barnowl.errors import InputError

_PARTS = 4


def read_flights(folder: Path) -> list[LabelledImage]:
    """A lone flight is cut into consecutive quarters, which then count as flights."""
    images = read_training_folder(folder)
    if len({image.sequence for image in images}) > 1:
        return images
    return [
        replace(image, sequence=f"{image.sequence} part {index * _PARTS // len(images) + 1}")
        for index, image in enumerate(images)
    ]


def training_flights(images: list[LabelledImage], folder: Path) -> set[str]:
    """All but the flights that the folder sets aside or, if it sets none aside, all but a quarter.

    Flights with and without people are divided apart, so that both sides get people wherever that can be.
    """
    flights = {image.sequence for image in images}
    held_back = {image.sequence for image in images if image.set_aside}
    if held_back in (set(), flights):
        with_people = {image.sequence for image in images if len(image.people)}
        held_back = _quarter(with_people) | _quarter(flights - with_people) or flights - with_people
    if not held_back or held_back == flights:
        raise InputError(f"{folder}: too few images to train on some and hold others back; add another flight")
    return flights - held_back


def unseen_images(folder: Path, trained_flights: Collection[str]) -> list[LabelledImage]:
    images = [image for image in read_flights(folder) if image.sequence not in trained_flights]
    if not images:
        raise InputError(f"{folder}: no images here that the model has not learnt from; add another flight")
    return images


def _quarter(flights: set[str]) -> set[str]:
    shuffled = sorted(flights, key=lambda flight: (zlib.crc32(flight.encode()), flight))
    return set(shuffled[1::_PARTS])
