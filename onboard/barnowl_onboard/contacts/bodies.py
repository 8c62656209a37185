"""One warm body, from all the looks that the camera has had at it."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from barnowl_onboard.contacts.pictures import Picture, best_of
from barnowl_onboard.contacts.tracklets import Tracklet
from barnowl_onboard.geolocation.estimates import Estimate, combine

KEPT_LOOKS = 12
SAME_BODY_SIGMAS = 3.7  # one look in a thousand at the same body falls outside
GPS_DRIFT_M = 0.8  # one sigma of how far the GPS bias wanders between passes,
GPS_DRIFT_TIME_S = 60.0  # and how long it takes
WALKER_SWERVE_M_S = 0.35  # one sigma of a walker's departure from a straight line
WALKER_TURN_M_S = 0.8  # and of the change in the velocity that two looks measure
WALKER_MEMORY_S = 120.0
MAY_WALK_SIGMAS = 1.5
ONE_BODY_M = 0.35  # seen from close by, a body can get two boxes; two people's centres are never this near


@dataclass(eq=False)
class Body:
    number: int
    first_s: float
    looks: list[Tracklet] = field(default_factory=list)
    """Those seen most lately, in the order that they came."""
    merged_into: int | None = None
    stands_for_another: bool = False
    past_pictures: list[Picture] = field(default_factory=list)
    """The best from the looks that have ended."""
    _dropped_sightings: int = 0
    _dropped_score: float = 0.0

    @property
    def last_look(self) -> Tracklet:
        return max(self.looks, key=lambda look: look.last.at_s)

    @property
    def last_s(self) -> float:
        return self.last_look.last.at_s

    @property
    def sightings(self) -> int:
        return self._dropped_sightings + sum(look.count for look in self.looks)

    @property
    def score(self) -> float:
        return max(self._dropped_score, *(look.peak_strength for look in self.looks))

    @property
    def pictures(self) -> list[Picture]:
        """The best first."""
        return best_of([*self.past_pictures, *(picture for look in self.looks for picture in look.pictures)])

    @property
    def unplaced_reason(self) -> str | None:
        return self.looks[0].unplaced_reason

    @property
    def moving(self) -> bool:
        return self.unplaced_reason is None and self.last_look.moving

    @property
    def place(self) -> Estimate:
        """Looks from before it last walked say nothing of where it is now."""
        looks = sorted(self.looks, key=lambda look: look.last.at_s)
        walked = [index for index, look in enumerate(looks) if look.moving]
        return combine([look.place for look in looks[max(walked, default=0) :]])

    def take(self, look: Tracklet) -> None:
        self.looks.append(look)
        if len(self.looks) > KEPT_LOOKS:
            oldest = min(self.looks, key=lambda kept: kept.last.at_s)  # the first to come may still be in view
            self.looks.remove(oldest)
            self._dropped_sightings += oldest.count
            self._dropped_score = max(self._dropped_score, oldest.peak_strength)

    def close(self, look: Tracklet) -> None:
        """The look has left the view, and only the best of its frames need stay in memory."""
        self.past_pictures = best_of([*self.past_pictures, *look.pictures])
        look.close()

    def looks_beside(self, other: Tracklet) -> list[Tracklet]:
        """Those that shared a frame with `other`, and were too far from it to be a second box on one body."""
        beside = (own for own in self.looks if own in other.beside)
        return [own for own in beside if math.dist(own.place.position_m, other.place.position_m) > ONE_BODY_M]

    def sigmas_from(self, look: Tracklet) -> float:
        """How unlike this body a new look is: infinite if the two were ever side by side in one frame."""
        if self.looks_beside(look):
            return math.inf
        elapsed_s = max(look.last.at_s - self.last_s, 0.0)
        drift_m = GPS_DRIFT_M * math.sqrt(2 * (1 - math.exp(-elapsed_s / GPS_DRIFT_TIME_S)))
        return min(self.place.sigmas_from(look.place, drift_m), self._sigmas_if_walking(look, elapsed_s, drift_m))

    def _sigmas_if_walking(self, look: Tracklet, elapsed_s: float, drift_m: float) -> float:
        before, now = self.last_look.motion, look.motion
        swerve_m = WALKER_SWERVE_M_S * elapsed_s
        measured_m_s = [motion.velocity_m_s for motion in (before, now) if motion.sigmas > MAY_WALK_SIGMAS]
        # Someone lying near a walker's path must not be taken for the walker: after a while, both looks must move.
        needed = 1 if swerve_m <= 1 else 2
        if not (self.moving or look.moving) or len(measured_m_s) < needed or elapsed_s > WALKER_MEMORY_S:
            return math.inf
        ahead = replace(before.end, position_m=before.end.position_m + np.mean(measured_m_s, axis=0) * elapsed_s)
        turned = math.dist(measured_m_s[0], measured_m_s[-1]) / WALKER_TURN_M_S
        return math.hypot(ahead.sigmas_from(now.end, math.hypot(drift_m, swerve_m)), turned)
