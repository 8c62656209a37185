"""Following each warm shape from frame to frame, for as long as it stays in view."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from barnowl.records import Detection, Floats, Frame, HeightSource
from barnowl_onboard.contacts.pictures import Picture
from barnowl_onboard.geolocation.estimates import Estimate

CONFIRM_STRENGTH = 0.35
# A score counts in full once it has lasted a few time constants, at any frame rate. The constant is a share of the time
# that the ground stays in view. A glimpse through trees lasts only the shortest, so it must score higher.
SHORTEST_MEAN_S, LONGEST_MEAN_S, MEAN_SHARE_OF_VIEW = 0.3, 1.2, 0.28
GLIMPSE_SHARE = 0.6
USUAL_IN_VIEW_S = 2.0
LOST_AFTER_S = 2.0  # longer than the shutter's 1.4 s
STILLS_INTERVAL_S = 1.0  # frames this far apart may show a person only once
KEPT_SIGHTINGS = 250
GATE_SIGMAS = 3.0
MAX_GATE_GROWTH_S = 0.6  # past this, a wider gate would take in a neighbour
WALKING_M_S = 0.5
SHORTEST_SPREAD_S = 0.25  # of the sightings' times, for a velocity


@dataclass(frozen=True, slots=True)
class Sighting:
    at_s: float
    detection: Detection
    place: Estimate


@dataclass(frozen=True, slots=True)
class Motion:
    """A straight line through the sightings of one look."""

    mean: Estimate
    end: Estimate
    velocity_m_s: Floats
    sigmas: float
    """How far the velocity is beyond what the biases explain. It is 0 for a glimpse, and below walking pace."""


class Tracklet:
    """One unbroken look at one thing."""

    def __init__(self, first: Sighting) -> None:
        self.first = self.last = first
        self.count = 0
        self.strength = 0.0
        """The running mean of its scores, in which a frame that misses it scores zero."""
        self.glimpse = 0.0
        """The same over the shortest time."""
        self.peak_strength = 0.0
        self.beside: set[Tracklet] = set()
        """Those seen in one frame with it."""
        self.pictures: list[Picture] = []
        """The best of the last second, and of the two best seconds before it."""
        self.height_source: HeightSource | None = None
        self.unplaced_reason: str | None = None
        self._sightings: deque[Sighting] = deque(maxlen=KEPT_SIGHTINGS)
        self.known_to_walk = False
        self._motion: Motion | None = None

    def add(self, sighting: Sighting, picture: Picture, weight: float, glimpse_weight: float) -> None:
        self.last, self._motion = sighting, None
        self._sightings.append(sighting)
        self.count += 1
        self.strength += weight * sighting.detection.score
        self.glimpse += glimpse_weight * sighting.detection.score
        self.peak_strength = max(self.peak_strength, self.strength, GLIMPSE_SHARE * self.glimpse)
        if not self.pictures or int(self.pictures[-1].at_s) != int(sighting.at_s):
            self.pictures = [*sorted(self.pictures, key=lambda kept: kept.merit)[-2:], picture]
        elif picture.merit > self.pictures[-1].merit:
            self.pictures[-1] = picture

    def close(self) -> None:
        """Keep the result and let the sightings go."""
        self._motion, self.pictures = self.motion, []
        self._sightings.clear()

    @property
    def motion(self) -> Motion:
        if self._motion is None:
            self._motion = _fit_line(self._sightings)
        return self._motion

    @property
    def moving(self) -> bool:
        return self.known_to_walk or self.motion.sigmas > GATE_SIGMAS

    @property
    def place(self) -> Estimate:
        """Where it was when last seen."""
        return self.motion.end if self.moving else self.motion.mean

    @property
    def stuck_to_image(self) -> bool:
        """A hot pixel, a logo or the landing gear: the ground goes by and it stays put."""
        moved_px = math.dist(self.first.detection.centre_px, self.last.detection.centre_px)
        moved_m = math.dist(self.first.place.position_m, self.last.place.position_m)
        return moved_px < 2 and moved_m > 0.5


def _fit_line(sightings: Sequence[Sighting]) -> Motion:
    times_s = np.array([sighting.at_s for sighting in sightings])
    noises_m = np.array([sighting.place.noise_m for sighting in sightings])
    # Position and shifts side by side, so that one weighted sum serves both.
    places = np.array([np.column_stack([sighting.place.position_m, sighting.place.shifts_m]) for sighting in sightings])
    weights = noises_m**-2 / np.sum(noises_m**-2)
    mean = np.tensordot(weights, places, 1)
    # One look's noise is mostly common to its frames, so it does not average out.
    noise_m = float(weights @ noises_m)
    offsets_s = times_s - weights @ times_s
    spread_s = math.sqrt(weights @ offsets_s**2)
    still = Estimate(mean[:, 0], mean[:, 1:], noise_m)
    if spread_s <= SHORTEST_SPREAD_S or len(sightings) < 4:
        return Motion(still, still, np.zeros(2), 0.0)
    slope = np.tensordot(weights * offsets_s / spread_s**2, places, 1)
    drift = Estimate(slope[:, 0], slope[:, 1:], noise_m / spread_s / 4)
    at_rest = Estimate(np.zeros(2), np.zeros_like(drift.shifts_m), 0.0)
    sigmas = drift.sigmas_from(at_rest) if np.hypot(*drift.position_m) > WALKING_M_S else 0.0
    end = mean + slope * offsets_s[-1]
    return Motion(still, Estimate(end[:, 0], end[:, 1:], noise_m), drift.position_m, sigmas)


class Tracker:
    def __init__(self, max_speed_m_s: float) -> None:
        self.live: list[Tracklet] = []
        self._max_speed_m_s = max_speed_m_s

    def see(
        self, frame: Frame, interval_s: float, sightings: Sequence[Sighting], in_view_s: float = USUAL_IN_VIEW_S
    ) -> list[Tracklet]:
        """Take one frame's sightings, `interval_s` after the frame before. Returns the believable tracklets in it."""
        mean_s = min(max(MEAN_SHARE_OF_VIEW * in_view_s, SHORTEST_MEAN_S), LONGEST_MEAN_S)
        weight, glimpse_weight = (1 - math.exp(-interval_s / span_s) for span_s in (mean_s, SHORTEST_MEAN_S))
        for tracklet in self.live:
            tracklet.strength *= 1 - weight
            tracklet.glimpse *= 1 - glimpse_weight
        matched = self._match(sightings)
        seen = [matched.get(index) or Tracklet(sighting) for index, sighting in enumerate(sightings)]
        self.live += [tracklet for tracklet in seen if tracklet.count == 0]
        for tracklet, sighting in zip(seen, sightings, strict=True):
            others = tuple(other.detection for other in sightings if other is not sighting)
            tracklet.add(sighting, Picture(frame, sighting.detection, others), weight, glimpse_weight)
            tracklet.beside.update(other for other in seen if other is not tracklet)
        enough = 1 if interval_s >= STILLS_INTERVAL_S else 2
        return [
            tracklet
            for tracklet in seen
            if tracklet.peak_strength >= CONFIRM_STRENGTH and tracklet.count >= enough and not tracklet.stuck_to_image
        ]

    def expire(self, now_s: float) -> list[Tracklet]:
        """Returns those that have left the view."""
        ended = [tracklet for tracklet in self.live if now_s - tracklet.last.at_s > LOST_AFTER_S]
        if ended:
            self.live = [tracklet for tracklet in self.live if tracklet not in ended]
        return ended

    def _match(self, sightings: Sequence[Sighting]) -> dict[int, Tracklet]:
        if not sightings or not self.live:
            return {}
        lasts = [tracklet.last for tracklet in self.live]
        waits_s = np.minimum([sightings[0].at_s - last.at_s for last in lasts], MAX_GATE_GROWTH_S)
        gates_m = GATE_SIGMAS * np.array([last.place.noise_m for last in lasts]) + self._max_speed_m_s * waits_s
        here_m = np.array([sighting.place.position_m for sighting in sightings])
        apart_m = np.linalg.norm(here_m[:, None] - np.array([last.place.position_m for last in lasts]), axis=2)
        # A strong tracklet has first call on a sighting, so that a flicker beside a body does not take it over.
        costs = apart_m**2 - np.array([tracklet.strength for tracklet in self.live])
        rows, columns = linear_sum_assignment(np.where(apart_m <= gates_m, costs, gates_m.max() ** 2 + 1))
        return {
            int(row): self.live[column]
            for row, column in zip(rows, columns, strict=True)
            if apart_m[row, column] <= gates_m[column]
        }
