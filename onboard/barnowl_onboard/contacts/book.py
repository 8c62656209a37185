"""The flight's contacts: which look belongs to which body, which sound to which caller, and which agree."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from barnowl.records import Frame, HeightSource
from barnowl_onboard.contacts.bodies import MAY_WALK_SIGMAS, SAME_BODY_SIGMAS, WALKER_MEMORY_S, Body
from barnowl_onboard.contacts.callers import CLEAR_SNR_DB, SAME_CALLER_LOG_ODDS, Caller, Disc, Hearing
from barnowl_onboard.contacts.tracklets import USUAL_IN_VIEW_S, Sighting, Tracker, Tracklet

RUNNING_M_S = 2.5
UNPLACED_DRIFT_M_S = 10.0  # with no pose, the aircraft's own motion is not taken out
SAME_BODY_WITHIN_M = 30.0
RECENT_CALLERS = 16
CALLER_MEMORY_S = 60.0

# A sound joins a body only if the body is far likelier to be its source than to lie there by chance: a wrong join
# would leave a hidden person off the map. Chance is judged by how many other bodies there are nearby.
# A whistle carries from far beyond the ground that was seen, so it needs the more.
JOIN_ODDS = {"voice": 20.0, "whistle": 400.0}
FALSE_BODIES_PER_M2 = 1.5e-5
NEIGHBOURHOOD_M = 60.0
SUREST_SCORE = 0.9


class ContactBook:
    def __init__(self) -> None:
        self.bodies: list[Body] = []
        self.callers: list[Caller] = []
        self._numbers = itertools.count(1)
        self._on_ground = Tracker(RUNNING_M_S)
        self._in_image = Tracker(UNPLACED_DRIFT_M_S)
        self._body_of: dict[Tracklet, Body] = {}
        self._changed: dict[Body | Caller, None] = {}

    def see(
        self,
        frame: Frame,
        interval_s: float,
        sightings: Sequence[Sighting],
        height_source: HeightSource | None,
        in_view_s: float = USUAL_IN_VIEW_S,
    ) -> None:
        """One frame's sightings that have a place on the ground."""
        for look in self._on_ground.see(frame, interval_s, sightings, in_view_s):
            look.height_source = height_source
            if look not in self._body_of:
                self._assign(look)
            self._changed[self._body_of[look]] = None

    def see_unplaced(self, frame: Frame, interval_s: float, sightings: Sequence[Sighting], reason: str) -> None:
        """One frame's sightings whose places are only in the image."""
        for look in self._in_image.see(frame, interval_s, sightings):
            if look not in self._body_of:
                look.unplaced_reason = reason
                self._give([look], None)
            self._changed[self._body_of[look]] = None

    def hear(self, hearing: Hearing, unplaced_reason: str | None = None) -> None:
        event = hearing.event
        caller, fits = self._same_caller(hearing)
        if caller is None:
            disc = Disc(event, hearing.pose) if hearing.pose else None
            caller = Caller(next(self._numbers), event.start_s, event.end_s, hearing, disc, unplaced_reason)
        else:
            self.callers.remove(caller)
            caller.add(hearing, fits=fits)
        self.callers.append(caller)
        # Old ones can change no more, and matter only as part of a body.
        old = self.callers[:-RECENT_CALLERS]
        self.callers[:-RECENT_CALLERS] = [caller for caller in old if caller.merged_into]
        self._changed[caller] = None
        self._join(caller)

    def advance(self, now_s: float) -> None:
        """End the looks that have left the view."""
        ended = [*self._on_ground.expire(now_s), *self._in_image.expire(now_s)]
        owned = [(look, self._body_of.pop(look)) for look in ended if look in self._body_of]
        for look, body in owned:
            if body.looks == [look] and not look.unplaced_reason:
                body = self._merged(body, look)
            body.close(look)
            self._changed[body] = None
        for look in ended:
            look.beside.clear()
        for caller in self.callers[-RECENT_CALLERS:] if owned else ():
            if caller.disc and any(caller.disc.density_per_m2(look.place.position_m) for look, _ in owned):
                self._join(caller)

    def callers_of(self, body: Body) -> list[Caller]:
        return [caller for caller in self.callers if caller.merged_into == body.number]

    def take_changed(self) -> list[Body | Caller]:
        changed, self._changed = list(self._changed), {}
        return changed

    def _assign(self, new: Tracklet) -> None:
        """Neighbours are shared out together. Taken one by one, a bias could give each the other's contact."""
        groups = [*self._take_back_neighbours(new), [new]]
        looks = [group[0] for group in groups]
        near = [
            body for body in self._placed_bodies() if any(_within(body, look, SAME_BODY_WITHIN_M) for look in looks)
        ]
        # One more column for each look stands for a body that was never seen before.
        costs = np.full((len(looks), len(near) + len(looks)), SAME_BODY_SIGMAS**2)
        costs[:, : len(near)] = [[body.sigmas_from(look) ** 2 for body in near] for look in looks]
        for group, column in zip(groups, linear_sum_assignment(costs)[1], strict=True):
            self._give(group, near[column] if column < len(near) else None)

    def _take_back_neighbours(self, new: Tracklet) -> list[list[Tracklet]]:
        """From each body that was also seen earlier, its looks beside `new`: several, if it has several boxes."""
        groups = []
        for body in dict.fromkeys(self._body_of.values()):
            group = [look for look in body.looks_beside(new) if look in self._body_of]
            if 0 < len(group) < len(body.looks):
                body.looks = [look for look in body.looks if look not in group]
                self._changed[body] = None
                groups.append(group)
        return groups

    def _give(self, looks: Sequence[Tracklet], body: Body | None) -> None:
        if body is None:
            body = Body(next(self._numbers), looks[0].first.at_s)
            self.bodies.append(body)
        for look in looks:
            body.take(look)
            self._body_of[look] = body
        self._changed[body] = None

    def _merged(self, body: Body, only_look: Tracklet) -> Body:
        """A whole look tells more than its first frames did, above all of a walker. Returns the body that stands."""
        sigmas = {
            other: other.sigmas_from(only_look)
            for other in self._placed_bodies()
            if other.number < body.number and _within(other, only_look, SAME_BODY_WITHIN_M, RUNNING_M_S)
        }
        same = min(sigmas, key=sigmas.__getitem__, default=None)
        if same is None or sigmas[same] >= SAME_BODY_SIGMAS:
            return body
        only_look.known_to_walk = same.moving and only_look.motion.sigmas > MAY_WALK_SIGMAS
        same.take(only_look)
        same.stands_for_another = True
        body.merged_into, self._changed[body] = same.number, None
        return same

    def _placed_bodies(self) -> list[Body]:
        return [body for body in self.bodies if not body.merged_into and not body.unplaced_reason]

    def _same_caller(self, hearing: Hearing) -> tuple[Caller | None, bool]:
        """And whether the hearing fits its disc."""
        event, pose = hearing.event, hearing.pose
        alike = [caller for caller in self.callers[-RECENT_CALLERS:] if caller.best.event.label == event.label]
        recent = [caller for caller in alike if event.start_s - caller.last_s < CALLER_MEMORY_S]
        if pose is None:
            return next((caller for caller in recent if caller.disc is None), None), False
        discs = {caller: caller.disc for caller in alike if caller.disc}
        odds = {caller: disc.fit(event, pose) for caller, disc in discs.items()}
        fitting = [caller for caller in discs if odds[caller] > SAME_CALLER_LOG_ODDS]
        unclear = [
            caller
            for caller, disc in discs.items()
            if caller in recent and (event.snr_db < CLEAR_SNR_DB or disc.may_be_mismeasured)
        ]
        return max(fitting or unclear, key=odds.__getitem__, default=None), bool(fitting)

    def _join(self, caller: Caller) -> None:
        if caller.disc is None:
            return
        source = _source_among(self._placed_bodies(), caller.disc, JOIN_ODDS[caller.best.event.label])
        before, caller.merged_into = caller.merged_into, source.number if source else None
        if caller.merged_into != before or caller in self._changed:
            self._changed[caller] = None
            self._changed |= dict.fromkeys(body for body in self.bodies if body.number in (before, caller.merged_into))


def _within(body: Body, look: Tracklet, reach_m: float, speed_m_s: float = 0.0) -> bool:
    last = body.looks[-1].last
    walked_m = speed_m_s * min(abs(look.last.at_s - last.at_s), WALKER_MEMORY_S)
    return math.dist(last.place.position_m, look.last.place.position_m) < reach_m + walked_m


def _source_among(bodies: Sequence[Body], disc: Disc, needed_odds: float) -> Body | None:
    places_m = {body: body.looks[-1].place.position_m for body in bodies}
    odds = {body: 1 / (1 - min(body.score, SUREST_SCORE)) - 1 for body in bodies}
    fits = {body: odds[body] * disc.density_per_m2(places_m[body]) for body in bodies}
    best = max(fits, key=fits.__getitem__, default=None)
    if best is None:
        return None
    nearby = sum(odds[body] for body in bodies if math.dist(places_m[body], places_m[best]) < NEIGHBOURHOOD_M)
    by_chance_per_m2 = FALSE_BODIES_PER_M2 + (nearby - odds[best]) / (math.pi * NEIGHBOURHOOD_M**2)
    return best if fits[best] > needed_odds * by_chance_per_m2 else None
