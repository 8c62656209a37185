"""ArduCopter's flight modes, as a set point that moves along straight legs."""

import math
from collections.abc import Callable, Iterator

from barnowl.geodesy import LocalFrame
from barnowl.mavlink import missions
from barnowl.mavlink.codec import mav
from barnowl.mavlink.missions import MissionItem
from barnowl_sim.vehicle.airframe import Airframe

ACCELERATION_M_S2 = 2.5
CLIMB_M_S, DESCENT_M_S, LAND_M_S = 2.5, 1.5, 0.5
LAND_SLOWLY_BELOW_M = 10.0
CORNER_CHANGE_M_S = 4.0
"""The most that the set point's velocity changes at a waypoint."""
SPOOL_UP_S = 2.5
HOVER_BEFORE_LANDING_S = 5.0
LOW_STICK_SINK_M_S = 2.5

Steps = Iterator[None]
"""A manoeuvre, which moves the set point by one step each time that it is resumed."""


class Navigator:
    def __init__(
        self,
        airframe: Airframe,
        frame: LocalFrame,
        home_amsl_m: float,
        ground_m: Callable[[float, float], float],
        parameters: dict[str, float],
    ) -> None:
        self.mode = "STABILIZE"
        self.armed = self.paused = self.complete = False
        self.landed_state: int = mav.MAV_LANDED_STATE_ON_GROUND
        self.mission: list[MissionItem] = []
        """Item 0 is home."""
        self.current = 0
        self._airframe, self._frame, self._parameters = airframe, frame, parameters
        self._home_amsl_m, self._ground_m = home_amsl_m, ground_m
        self._place, self._up_m, self._speed_m_s = 0j, 0.0, 0.0
        self._mission_speed_m_s: float | None = None
        self._step_s = 0.0
        self._steps: Steps = iter(())

    @property
    def airborne(self) -> bool:
        return bool(self.landed_state != mav.MAV_LANDED_STATE_ON_GROUND)

    def step(self, step_s: float) -> None:
        if self.armed:
            self._step_s = step_s
            next(self._steps, None)
            if self.airborne:
                self._airframe.follow(self._place, self._up_m, step_s)

    def put_in_the_air(self, place: complex, up_m: float) -> None:
        self._airframe.put(place, up_m)
        self.armed, self.landed_state = True, mav.MAV_LANDED_STATE_IN_AIR

    def set_mode(self, mode: str, *, throttle_low: bool = True) -> None:
        if mode == self.mode:
            return
        self.mode, self.paused = mode, False
        self._mission_speed_m_s = None  # Back in AUTO, the firmware flies at its default speed again.
        if mode == "AUTO":
            self.jump_to(1 if self._parameters["MIS_RESTART"] else max(self.current, 1))
        elif mode in ("RTL", "SMART_RTL"):
            self._start(self._return_home())
        elif mode == "LAND":
            self._start(self._land())
        else:
            sinks = throttle_low and mode not in ("GUIDED", "BRAKE")
            self._start(self._land(LOW_STICK_SINK_M_S) if sinks else iter(()))

    def jump_to(self, seq: int) -> None:
        self.current, self.complete = seq, False
        if self.mode == "AUTO":
            self._start(self._fly_mission())

    def pause(self, paused: bool) -> None:
        if paused != self.paused:
            self.paused = paused
            self._start(iter(()) if paused else self._fly_mission())

    def change_speed(self, speed_m_s: float) -> None:
        if speed_m_s > 0:
            self._mission_speed_m_s = speed_m_s

    def go_to(self, place: complex, up_m: float) -> None:
        self.set_mode("GUIDED")
        self._start(self._leg(place, up_m))

    def locate(self, item: MissionItem) -> tuple[complex, float]:
        place = self._place
        if item.lat_deg or item.lon_deg:
            east_m, north_m = self._frame.to_metres(item.lat_deg, item.lon_deg)
            place = complex(north_m, east_m)
        if item.frame == missions.ABOVE_TERRAIN:
            return place, item.altitude_m + self._ground_m(place.imag, place.real)
        return place, item.altitude_m - (self._home_amsl_m if item.frame == missions.SEA_LEVEL else 0)

    def _start(self, steps: Steps) -> None:
        self._place, self._up_m = self._airframe.stopping_point
        self._steps, self._speed_m_s = steps, 0.0
        if self.airborne:
            self.landed_state = mav.MAV_LANDED_STATE_IN_AIR

    def _fly_mission(self) -> Steps:
        while self.current < len(self.mission):
            item = self.mission[self.current]
            if item.command == missions.TAKEOFF:
                yield from self._take_off(self.locate(item)[1])
            elif item.command == missions.CHANGE_SPEED:
                self.change_speed(item.params[1])
            elif item.command in (missions.WAYPOINT, missions.SPLINE_WAYPOINT):
                if not self.airborne:
                    return
                yield from self._waypoint(item)
            elif item.command in (missions.RETURN_HOME, missions.LAND):
                if item.command == missions.LAND:
                    yield from self._leg(self.locate(item)[0], self._up_m)
                yield from self._return_home() if item.command == missions.RETURN_HOME else self._land()
                break
            self.current += 1
        yield from self._settle()
        self.current, self.complete = 0, True

    def _waypoint(self, item: MissionItem) -> Steps:
        place, up_m = self.locate(item)
        following = self.mission[self.current + 1 : self.current + 2]
        exit_m_s = 0.0
        if not item.params[0] and following and following[0].command == missions.WAYPOINT:
            before, after = place - self._place, self.locate(following[0])[0] - place
            if before and after:
                exit_m_s = CORNER_CHANGE_M_S / max(abs(after / abs(after) - before / abs(before)), 0.1)
        yield from self._leg(place, up_m, exit_m_s)
        if not exit_m_s:
            yield from self._settle()
            yield from self._wait(item.params[0])

    def _leg(self, place: complex, up_m: float, exit_m_s: float = 0.0, descent_m_s: float = DESCENT_M_S) -> Steps:
        start, start_up_m = self._place, self._up_m
        across_m, rise_m = abs(place - start), up_m - start_up_m
        length_m, done_m = math.hypot(across_m, rise_m), 0.0
        vertical_limit_m_s = (CLIMB_M_S if rise_m > 0 else descent_m_s) * length_m / max(abs(rise_m), 1e-9)
        while done_m < length_m:
            self._speed_m_s = min(
                self._speed_m_s + ACCELERATION_M_S2 * self._step_s,
                self._mission_speed_m_s or self._parameters["WP_SPD"],
                vertical_limit_m_s,
                math.sqrt(exit_m_s**2 + 2 * ACCELERATION_M_S2 * (length_m - done_m)),
            )
            done_m = min(length_m, done_m + self._speed_m_s * self._step_s)
            share = done_m / length_m
            self._place, self._up_m = start + (place - start) * share, start_up_m + rise_m * share
            yield
        self._speed_m_s = min(self._speed_m_s, exit_m_s)

    def _settle(self) -> Steps:
        while self.airborne and abs(self._airframe.place - self._place) + abs(self._airframe.up_m - self._up_m) > 0.3:
            yield

    def _wait(self, seconds: float) -> Steps:
        while seconds > 0:
            seconds -= self._step_s
            yield

    def _take_off(self, up_m: float) -> Steps:
        if not self.airborne:
            yield from self._wait(SPOOL_UP_S)
            self.landed_state = mav.MAV_LANDED_STATE_TAKEOFF
        yield from self._leg(self._place, max(up_m, self._up_m))
        yield from self._settle()
        self.landed_state = mav.MAV_LANDED_STATE_IN_AIR

    def _return_home(self) -> Steps:
        if self.airborne:
            yield from self._leg(self._place, max(self._up_m, self._parameters["RTL_ALT_M"]))
            yield from self._leg(0j, self._up_m)
            yield from self._settle()
            yield from self._wait(HOVER_BEFORE_LANDING_S)
            yield from self._land()

    def _land(self, sink_m_s: float | None = None) -> Steps:
        if not self.airborne:
            return
        ground_m = self._ground_m(self._place.imag, self._place.real)
        if sink_m_s is None:
            self.landed_state = mav.MAV_LANDED_STATE_LANDING
            yield from self._leg(self._place, min(self._up_m, ground_m + LAND_SLOWLY_BELOW_M))
        yield from self._leg(self._place, ground_m, descent_m_s=sink_m_s or LAND_M_S)
        yield from self._settle()
        self._airframe.put(self._place, ground_m)
        self.landed_state, self.armed = mav.MAV_LANDED_STATE_ON_GROUND, False
        if self.mode == "AUTO":
            self.current, self.complete = 0, True
