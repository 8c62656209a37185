"""One warm body, from all the looks that the camera has had at it."""

import math
from dataclasses import dataclass, field, replace

from barnowl_onboard.contacts.tracklets import Picture, Tracklet
from barnowl_onboard.geolocation.estimates import Estimate, combine

KEPT_LOOKS = 12
KEPT_PICTURES = 3
SAME_BODY_SIGMAS = 3.7  # one look in a thousand at the same body falls outside
GPS_DRIFT_M = 0.8  # one sigma of how far the GPS bias wanders between passes,
GPS_DRIFT_TIME_S = 60.0  # and how long it takes
WALKER_SWERVE_M_S = 0.35  # one sigma of a walker's departure from a straight line
WALKER_MEMORY_S = 120.0


@dataclass(eq=False)
class Body:
    number: int
    first_s: float
    looks: list[Tracklet] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    """The best first."""
    sightings: int = 0
    score: float = 0.0
    merged_into: int | None = None

    @property
    def last_look(self) -> Tracklet:
        return max(self.looks, key=lambda look: look.last.at_s)

    @property
    def last_s(self) -> float:
        return self.last_look.last.at_s

    @property
    def unplaced_reason(self) -> str | None:
        return self.looks[0].unplaced_reason

    @property
    def moving(self) -> bool:
        return self.unplaced_reason is None and self.last_look.velocity_m_s is not None

    @property
    def place(self) -> Estimate:
        """Looks from before it last walked say nothing of where it is now."""
        looks = sorted(self.looks, key=lambda look: look.last.at_s)
        walked = [index for index, look in enumerate(looks) if look.velocity_m_s is not None]
        return combine([look.place for look in looks[max(walked, default=0) :]])

    def take(self, look: Tracklet) -> None:
        if look not in self.looks:
            self.looks = [*self.looks[1 - KEPT_LOOKS :], look]
            self.sightings += look.count - 1
        self.sightings += 1
        self.score = max(self.score, look.peak_strength)
        earlier = [picture for picture in self.pictures if picture.frame.at_s < look.first.at_s]
        self.pictures = sorted([*earlier, *look.pictures], key=lambda picture: -picture.merit)[:KEPT_PICTURES]

    def absorb(self, other: "Body") -> None:
        self.looks = [*self.looks, *other.looks][-KEPT_LOOKS:]
        self.sightings += other.sightings
        self.score = max(self.score, other.score)
        other.merged_into = self.number

    def sigmas_from(self, look: Tracklet) -> float:
        """How unlike this body a new look is: infinite if the two were ever in one frame."""
        if any(own in look.beside for own in self.looks):
            return math.inf
        place, elapsed_s = self.place, max(look.last.at_s - self.last_s, 0.0)
        drift_m = GPS_DRIFT_M * math.sqrt(2 * (1 - math.exp(-elapsed_s / GPS_DRIFT_TIME_S)))
        sigmas = place.sigmas_from(look.place, drift_m)
        velocity_m_s = self.last_look.velocity_m_s
        if velocity_m_s is None or elapsed_s > WALKER_MEMORY_S:
            return sigmas
        swerve_m = WALKER_SWERVE_M_S * elapsed_s
        # Someone lying near a walker's path must not be taken for the walker: after a while, only a walker matches.
        if look.velocity_m_s is None and swerve_m > 1:
            return sigmas
        ahead = replace(place, position_m=place.position_m + velocity_m_s * elapsed_s)
        return min(sigmas, ahead.sigmas_from(look.place, math.hypot(drift_m, swerve_m)))
