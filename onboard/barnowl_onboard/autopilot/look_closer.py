"""Leaving the mission to hover over a contact, and rejoining it where it was left.

    ready -> leaving -> approaching -> descending -> looking -> climbing -> returning -> resuming -> ready

Any trouble that the payload can fly out of cuts the look short, by way of climbing and returning. Anything that
suggests that someone else is steering ends in `given up`, which sends nothing more until the aircraft is disarmed.

The machine acts only straight after a heartbeat, so every command follows a fresh sight of the flight mode. It goes
by what the aircraft does, and an acknowledgement only stops the repeats.
"""

import contextlib
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from barnowl import wire
from barnowl.mavlink.codec import Message, mav
from barnowl.settings.look_closer import LookCloserSettings
from barnowl.terrain import Terrain
from barnowl_onboard.autopilot import flight_commands
from barnowl_onboard.autopilot.look_rules import LatLon, LookRules, Situation, distance_m
from barnowl_onboard.autopilot.look_targets import LookTargets

REQUEST_LASTS_S = 3.0
OUTCOME_SHOWN_S = 30.0
ARRIVED_M, ARRIVED_HEIGHT_M, STOPPED_M_S = 2.0, 1.0, 1.0
STRAYED_M = 10.0
SILENCE_S = 10.0
REMIND_EVERY_S = 15.0
BATTERY_RESERVE_PERCENT = 5.0
TRIES = 10
LEAVING_TRIES = 5
SLOWEST_M_S, SLOWEST_VERTICAL_M_S, SLACK_S = 1.0, 0.3, 20.0
TAKE_OVER = "Barnowl is NOT steering. Take over"

State = Literal[
    "ready", "leaving", "approaching", "descending", "looking", "climbing", "returning", "resuming", "given up"
]
_OUTBOUND = ("approaching", "descending", "looking")
_REFUSALS = (mav.MAV_RESULT_DENIED, mav.MAV_RESULT_UNSUPPORTED, mav.MAV_RESULT_FAILED)


@dataclass(frozen=True)
class _Point:
    place: LatLon
    height_m: float
    """Above home."""


@dataclass(frozen=True)
class _Trip:
    contact_number: int
    place: LatLon
    left_at: _Point
    highest_ground_m: float
    """Above home: the approach turns back over ground higher than this."""
    mission_speed_m_s: float | None


@dataclass
class _Order:
    """The command of the present state."""

    number: int
    deadline_s: float
    target: _Point | None = None
    farthest_m: float = math.inf
    tries: int = 0
    result: int | None = None


class LookCloser:
    """`marker` is a file that exists from leaving the mission until rejoining it, or disarming. A payload that starts
    and finds it there cannot know what the pilot has done meanwhile, and so starts in `given up`."""

    def __init__(
        self,
        settings: LookCloserSettings,
        tell_pilot: Callable[[str, int], None],
        terrain: Terrain | None = None,
        marker: Path | None = None,
    ) -> None:
        self.state: State = "ready"
        self._settings, self._rules = settings, LookRules(settings, terrain)
        self._tell_pilot, self._marker = tell_pilot, marker
        self._detail, self._hovering = "", False
        self._unavailable: str | None = "no autopilot is heard"
        self.targets = LookTargets(settings.doubtful_confidence)
        self._automatic_looks = 0
        self._request: tuple[int | None, float] | None = None
        self._cut_short = False
        self._trip: _Trip | None = None
        self._order = _Order(0, math.inf)
        self._heard_at_s, self._reminded_at_s, self._busy_at_s = math.inf, -math.inf, -math.inf
        if marker and marker.exists():
            self.state, self._detail = "given up", "the payload restarted after leaving the mission"
            self._hovering = True

    @property
    def steering(self) -> bool:
        return self.state not in ("ready", "given up")

    @property
    def status(self) -> wire.LookCloserStatus:
        """It stays active while the aircraft hovers where the payload left it, so that the map keeps warning."""
        detail = self._detail or (self._unavailable if self.state == "ready" else None) or ""
        if self._hovering:
            detail = f"the pilot must take over: {detail}"
        number = self._trip.contact_number if self._trip else None
        return wire.LookCloserStatus(
            state=self.state,
            active=self.steering or self._hovering,
            needs_pilot=self._hovering,
            contact_number=number,
            detail=detail[:200],
        )

    def request(self, contact_number: int | None, now_s: float) -> None:
        if self.state == "ready":
            self._request, self._busy_at_s = (contact_number, now_s), now_s
        elif self._trip and self.steering and contact_number != self._trip.contact_number:
            self._detail = "refused another contact: one look at a time"

    def resume(self) -> None:
        self._request = None
        if self.steering:
            self._cut_short = True

    def hear_acknowledgement(self, message: Message) -> None:
        order = self._order
        final = message.result == mav.MAV_RESULT_ACCEPTED or message.result in _REFUSALS
        if final and message.command == order.number and order.tries and order.result is None:
            order.result = message.result

    def watch(self, now: Situation, now_s: float) -> None:
        """Takes every heartbeat, so that the briefest change of mode is seen."""
        self._heard_at_s = now_s
        order = self._order
        if not now.armed:
            self._reset()
        elif self.state == "leaving" and now.steerable:
            self.state, order.deadline_s = "approaching", self._deadline_s(now, now_s, order.target)
        elif self.state == "resuming" and order.number == mav.MAV_CMD_DO_SET_MODE and order.tries and now.in_mission:
            self._order = _Order(mav.MAV_CMD_DO_CHANGE_SPEED, now_s + LEAVING_TRIES)
        elif self.steering and not (now.in_mission if self._in_mission else now.steerable):
            self._give_up(f"the mode changed to {now.mode}")
        elif self.steering and now.failsafe and now.autopilot.firmware == "px4":
            self._give_up("the autopilot is in a failsafe")  # It begins one in Hold, which looks like our own.
        self._hovering &= now.steerable

    def notice_silence(self, now_s: float) -> None:
        if now_s - self._heard_at_s > SILENCE_S:
            self._unavailable = "the autopilot is silent"
            if self.steering:
                self._give_up(self._unavailable)
        if self._request and now_s - self._request[1] > REQUEST_LASTS_S:
            self._request, self._detail = None, "refused: the autopilot is silent"

    def act(self, now: Situation, now_s: float) -> Message | None:
        """Follows `watch`, once for the newest heartbeat. Returns the command to send."""
        if self.steering:
            self._busy_at_s = now_s
        if self.state == "ready":
            self._consider(now, now_s)
        elif self.state == "leaving":
            self._leave(now, now_s)
        elif self.state == "resuming":
            self._rejoin(now_s)
        elif self.steering:
            self._fly(now, now_s)
        if self._hovering and now_s - self._reminded_at_s >= REMIND_EVERY_S:
            self._reminded_at_s = now_s
            self._tell_pilot(TAKE_OVER, mav.MAV_SEVERITY_CRITICAL)
        return self._command(now) if self.steering else None

    @property
    def _in_mission(self) -> bool:
        return self.state == "leaving" or self._order.number == mav.MAV_CMD_DO_CHANGE_SPEED

    def _consider(self, now: Situation, now_s: float) -> None:
        request, self._request = self._request, None
        self._unavailable = self._rules.aircraft_refusal(now)
        if request:
            target = self.targets.find(request[0])
            refusal = self._unavailable or (
                self._start(now, now_s, *target) if target else "the contact has no position"
            )
            self._detail = f"refused: {refusal}" if refusal else ""
            return
        if now_s - self._busy_at_s > OUTCOME_SHOWN_S:
            self._detail = ""
        settings = self._settings
        if settings.automatic and not self._unavailable and self._automatic_looks < settings.max_automatic_looks:
            self._automatic_looks += any(not self._start(now, now_s, *one) for one in self.targets.doubtful(now_s))

    def _start(self, now: Situation, now_s: float, number: int, place: LatLon) -> str | None:
        """Returns why not, if it does not start."""
        if refusal := self._rules.place_refusal(now, place):
            return refusal
        try:
            if self._marker:
                self._marker.parent.mkdir(parents=True, exist_ok=True)
                with self._marker.open("wb") as marker:
                    os.fsync(marker.fileno())
        except OSError as error:
            return f"{self._marker} cannot be written ({error.strerror})"
        self.targets.visited.append(place)
        self.state, self._detail, self._cut_short = "leaving", "", False
        self._order = _Order(mav.MAV_CMD_DO_REPOSITION, now_s + LEAVING_TRIES + 3)
        self._set_out_from_here(now, number, place)
        self._tell_pilot(f"Barnowl looks closer at contact {wire.pilots_label(number)}", mav.MAV_SEVERITY_NOTICE)
        return None

    def _set_out_from_here(self, now: Situation, number: int, place: LatLon) -> None:
        assert now.position
        left_at = _Point((now.position.lat_deg, now.position.lon_deg), now.position.height_above_home_m)
        ground_m = self._rules.ground_above_home_m(now)
        highest_ground_m = math.inf if ground_m is None else ground_m + self._rules.spare_height_m(now)
        self._trip = _Trip(number, place, left_at, highest_ground_m, now.mission_speed_m_s)
        self._order.target = _Point(place, left_at.height_m)

    def _leave(self, now: Situation, now_s: float) -> None:
        order, trip = self._order, self._trip
        assert trip
        if order.result is None and not self._cut_short:  # The command was lost, and the mission has flown on.
            if refusal := self._rules.aircraft_refusal(now) or self._rules.place_refusal(now, trip.place):
                self._detail, self._cut_short = f"refused: {refusal}", True
            else:
                self._set_out_from_here(now, trip.contact_number, trip.place)
        if order.result in _REFUSALS:
            self._finish("refused: the autopilot will not fly there; it may be outside the fence")
        elif now_s > order.deadline_s and order.result is None:
            self._finish(self._detail or ("cancelled" if self._cut_short else "refused: the autopilot does not answer"))
        elif now_s > order.deadline_s:
            self._give_up("the autopilot agreed, but the mission goes on")

    def _fly(self, now: Situation, now_s: float) -> None:
        order, position, outbound = self._order, now.position, self.state in _OUTBOUND
        assert order.target
        overdue = now_s > order.deadline_s and (self.state != "looking" or position is None)
        if overdue or (order.result in _REFUSALS and not outbound):
            self._give_up(f"the aircraft did not finish {self.state}")
        elif position is None:
            return
        elif self._strayed(now, distance_m(position, order.target.place)):
            self._give_up("the aircraft is going somewhere else")
        elif outbound and (reason := self._reason_to_turn_back(now)):
            self._detail = f"cut short: {reason}"
            self._turn_back(now, now_s)
        elif (
            self.state in ("descending", "looking")
            and self._look_height_m(now) > order.target.height_m + ARRIVED_HEIGHT_M
        ):
            self._move(self.state, now, now_s, _Point(order.target.place, self._look_height_m(now)))
        elif self._done(now, now_s):
            self._advance(now, now_s)

    def _strayed(self, now: Situation, away_m: float) -> bool:
        """A ground station can move an aircraft in GUIDED with no change of mode."""
        order = self._order
        if order.result is not None or order.tries >= TRIES:
            order.farthest_m = min(order.farthest_m, away_m + STRAYED_M + now.speed_m_s**2 / 2)
        return away_m > order.farthest_m

    def _reason_to_turn_back(self, now: Situation) -> str | None:
        assert self._trip
        if self._cut_short:
            return "the operator said to resume"
        if self._order.result in _REFUSALS:
            return "the autopilot will not fly there"
        if now.failsafe:
            return "the autopilot is in a failsafe"
        if (now.battery_percent or 0) < self._settings.min_battery_percent - BATTERY_RESERVE_PERCENT:
            return "the battery is low"
        if self.state == "approaching":
            ground_m = self._rules.ground_above_home_m(now)
            return "the ground rises" if ground_m is not None and ground_m > self._trip.highest_ground_m else None
        if self._order.target != _Point(self._trip.place, self._trip.left_at.height_m):
            return "the height above ground was lost" if self._rules.lowest_height_m(now) is None else None
        return None

    def _look_height_m(self, now: Situation) -> float:
        assert self._trip
        lowest_m = self._rules.lowest_height_m(now)
        return min(self._trip.left_at.height_m, math.inf if lowest_m is None else lowest_m)

    def _done(self, now: Situation, now_s: float) -> bool:
        target, position = self._order.target, now.position
        assert target
        assert position
        if self.state == "looking":
            return now_s >= self._order.deadline_s
        level = abs(position.height_above_home_m - target.height_m) < ARRIVED_HEIGHT_M
        return level and distance_m(position, target.place) < ARRIVED_M and now.speed_m_s < STOPPED_M_S

    def _advance(self, now: Situation, now_s: float) -> None:
        trip = self._trip
        assert trip
        if self.state == "approaching" and self._look_height_m(now) < trip.left_at.height_m - ARRIVED_HEIGHT_M:
            self._move("descending", now, now_s, _Point(trip.place, self._look_height_m(now)))
        elif self.state in ("approaching", "descending"):
            self.state, self._order.deadline_s = "looking", now_s + self._settings.look_s
        elif self.state == "looking":
            self._turn_back(now, now_s)
        elif self.state == "climbing":
            self._move("returning", now, now_s, trip.left_at)
        else:
            self.state, self._order = "resuming", _Order(mav.MAV_CMD_DO_SET_MODE, now_s + TRIES + 3)

    def _turn_back(self, now: Situation, now_s: float) -> None:
        """Straight up first: a reposition flies a slanted line, through whatever stands in the way."""
        trip, target = self._trip, self._order.target
        assert trip
        assert target
        assert now.position
        lowest_m = min(target.height_m, now.position.height_above_home_m)
        if self.state != "approaching" and lowest_m < trip.left_at.height_m - ARRIVED_HEIGHT_M:
            self._move("climbing", now, now_s, _Point(trip.place, trip.left_at.height_m))
        else:
            self._move("returning", now, now_s, trip.left_at)

    def _move(self, state: State, now: Situation, now_s: float, target: _Point) -> None:
        deadline_s = self._order.deadline_s if state == "looking" else self._deadline_s(now, now_s, target)
        self.state, self._order = state, _Order(mav.MAV_CMD_DO_REPOSITION, deadline_s, target)

    def _deadline_s(self, now: Situation, now_s: float, target: _Point | None) -> float:
        if now.position is None or target is None:
            return now_s + SLACK_S + self._settings.max_distance_m / SLOWEST_M_S
        rise_m = abs(now.position.height_above_home_m - target.height_m)
        return now_s + SLACK_S + distance_m(now.position, target.place) / SLOWEST_M_S + rise_m / SLOWEST_VERTICAL_M_S

    def _rejoin(self, now_s: float) -> None:
        assert self._trip
        order = self._order
        over = order.result in _REFUSALS or now_s > order.deadline_s
        if not self._in_mission:
            if over:
                self._give_up("the autopilot did not go back to the mission")
        elif over or order.result is not None or self._trip.mission_speed_m_s is None:
            self._tell_pilot("Barnowl: back on the mission", mav.MAV_SEVERITY_NOTICE)
            self._finish(self._detail)

    def _command(self, now: Situation) -> Message | None:
        order, leaving = self._order, self.state == "leaving"
        if order.result is not None or order.tries >= (LEAVING_TRIES if leaving else TRIES):
            return None
        if now.position is None or (leaving and self._cut_short):
            return None
        assert self._trip
        order.tries += 1
        if target := order.target:
            return flight_commands.reposition(
                now.autopilot, now.position, target.place, target.height_m, leave_mission=leaving
            )
        if order.number == mav.MAV_CMD_DO_SET_MODE:
            return flight_commands.resume_mission(now.autopilot)
        assert self._trip.mission_speed_m_s
        return flight_commands.change_speed(now.autopilot, self._trip.mission_speed_m_s)

    def _give_up(self, reason: str) -> None:
        self.state, self._detail, self._hovering = "given up", reason, True
        self._tell_pilot("Barnowl: no more closer looks this flight", mav.MAV_SEVERITY_WARNING)

    def _finish(self, detail: str) -> None:
        if self._marker and self.state != "ready":
            with contextlib.suppress(OSError):  # Left behind, it errs on the safe side.
                self._marker.unlink()
        self.state, self._detail, self._trip, self._hovering = "ready", detail, None, False
        self._order = _Order(0, math.inf)

    def _reset(self) -> None:
        if self.state != "ready":
            self._finish("")
        self._automatic_looks = 0
