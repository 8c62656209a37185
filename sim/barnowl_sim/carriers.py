"""What carries the payload through a simulated search: the built-in copter, a logged flight, or a user's own SITL."""

import math
import queue
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np
import shapely

from barnowl import wire
from barnowl.areas import Area
from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame
from barnowl.records import Position, Telemetry, Tick, VehicleStatus
from barnowl.settings import Settings
from barnowl_ground.planning import PlanRequest, camera_for, plan_search
from barnowl_onboard.autopilot.client import Autopilot
from barnowl_onboard.autopilot.companion import Companion
from barnowl_onboard.autopilot.logs import read_telemetry
from barnowl_onboard.geolocation.poses import Pose, PoseTrack
from barnowl_onboard.reporting.recall import recall_curve
from barnowl_sim.scene.world import World
from barnowl_sim.vehicle import Copter, SensorErrors, Sensors, TrueState, Wind

UTC_AT_ZERO_S = 1.8e9
RUN_UP_S = 5.0  # for the camera to take its first reference, and the autopilot to start its streams
GUST_SHARE = 0.25
NOISE = SensorErrors(
    gps_noise_m=0.1, compass_noise_deg=0.3, tilt_noise_deg=0.2, height_noise_m=0.15, timing_noise_s=0.003
)
BESIDE_TRACK_M = 8.0
FIRST_FIX_WAIT_S = 60.0
SILENCE_TICK_S = 0.5


class Carrier(Protocol):
    """Stepped by simulated time from 0."""

    finished: bool
    duration_s: float | None
    """Roughly."""

    def step(self, at_s: float) -> tuple[TrueState | None, list[Telemetry]]:
        """Where the aircraft really is, and what the payload has been told since the last step."""

    def report(self, contact: wire.Contact) -> None: ...

    def obey(self, command: wire.Command) -> None: ...

    @property
    def look_closer(self) -> wire.LookCloserStatus | None: ...


class BuiltIn:
    """The simulated copter on the planner's lines, joined to the payload's autopilot link by MAVLink bytes."""

    def __init__(self, world: World, settings: Settings, utc_at_zero_s: float = UTC_AT_ZERO_S) -> None:
        self._scenario = scenario = world.scenario
        flight, biases, weather = scenario.flight, scenario.biases, scenario.weather
        home = world.frame.lat_deg, world.frame.lon_deg
        request = PlanRequest(
            recall=recall_curve(settings.models.thermal),
            camera=camera_for(settings.lens),
            mount=settings.mount,
            height_m=flight.height_m,
            speed_m_s=flight.speed_m_s,
            battery_min=1440,
            launch=home,
            terrain=world.terrain,
            spacing_m=flight.spacing_m,
        )
        planned = plan_search([world.area], request).flights[0]
        lines = planned.path[planned.search]
        path_m = np.column_stack([world.frame.all_to_metres(lines[:, :2]), lines[:, 2]])
        ahead_m = (path_m[1] - path_m[0]) * (1, 1, 0)
        path_m[0] -= ahead_m / np.linalg.norm(ahead_m) * RUN_UP_S * flight.speed_m_s
        self.duration_s: float | None = np.linalg.norm(np.diff(path_m, axis=0), axis=1).sum() / flight.speed_m_s
        errors = replace(
            NOISE,
            gps_bias_m=biases.gps_m,
            compass_bias_deg=biases.compass_deg,
            tilt_bias_deg=biases.tilt_deg,
            height_bias_m=biases.height_m,
            timing_bias_s=biases.timing_s,
        )
        from_deg = world.rng("wind").uniform(0, 360) if weather.wind_from_deg is None else weather.wind_from_deg
        self._copter = Copter(
            home,
            world.home_amsl_m,
            ground_m=world.ground_m,
            wind=Wind(weather.wind_m_s, from_deg, GUST_SHARE * weather.wind_m_s),
            sensors=Sensors(errors),
            seed=world.seed,
            endurance_s=1200 + 2 * self.duration_s,
            utc_at_zero_s=utc_at_zero_s,
        )
        self._copter.start_flying(path_m.tolist(), flight.speed_m_s)
        self._link = Companion(settings)
        self.finished = False

    def step(self, at_s: float) -> tuple[TrueState, list[Telemetry]]:
        copter, cut = self._copter, self._scenario.has_fault("telemetry", at_s)
        copter.reporter.has_fix = not self._scenario.has_fault("gps", at_s)
        copter.advance_to(at_s)
        down = copter.take()
        telemetry = self._link.receive(b"" if cut else down, at_s)
        up = self._link.step(at_s)
        copter.receive(b"" if cut else up)
        look = self.look_closer
        # With no pilot here to take over, a look that has given up ends the search.
        abandoned = copter.mode != "AUTO" and not (look and look.active)
        self.finished = copter.finished or abandoned
        return copter.state, telemetry

    def report(self, contact: wire.Contact) -> None:
        self._link.report(contact, self._copter.now_s)

    def obey(self, command: wire.Command) -> None:
        self._link.obey(command, self._copter.now_s)

    @property
    def look_closer(self) -> wire.LookCloserStatus | None:
        return self._link.look_closer


class Followed:
    """A vehicle that is known only by its telemetry. The truth is what it reports, less the scenario's biases."""

    def __init__(
        self,
        world: World,
        telemetry: Iterator[Telemetry | Tick],
        duration_s: float | None = None,
        autopilot: Autopilot | None = None,
    ) -> None:
        self._world, self._telemetry, self._autopilot = world, telemetry, autopilot
        self.duration_s, self.finished = duration_s, False
        self._poses = PoseTrack()
        self._unsent: deque[Telemetry] = deque()
        self._newest_s = -math.inf
        self._airborne: bool | None = None
        rng, biases = world.rng("biases"), world.scenario.biases
        self._bias_m = rng.normal(0, [biases.gps_m, biases.gps_m, biases.height_m]).tolist()
        self._bias_rad = np.radians(rng.normal(0, [biases.tilt_deg, biases.tilt_deg, biases.compass_deg])).tolist()
        self._bias_s = rng.normal(0, biases.timing_s)

    def step(self, at_s: float) -> tuple[TrueState | None, list[Telemetry]]:
        true_s = at_s + self._bias_s
        while not self.finished and (self._newest_s < true_s or self._poses.awaits_telemetry(true_s, self._newest_s)):
            self._read()
        due = []
        while self._unsent and self._unsent[0].at_s <= at_s:
            due.append(self._unsent.popleft())
        has_fault = self._world.scenario.has_fault
        if has_fault("gps", at_s):
            due = [record for record in due if not isinstance(record, Position)]
        pose = self._poses.at(true_s)
        return self._truth(pose, at_s) if isinstance(pose, Pose) else None, [] if has_fault("telemetry", at_s) else due

    def report(self, contact: wire.Contact) -> None:
        if self._autopilot:
            self._autopilot.report(contact)

    def obey(self, command: wire.Command) -> None:
        if self._autopilot:
            self._autopilot.obey(command)

    @property
    def look_closer(self) -> wire.LookCloserStatus | None:
        return self._autopilot.look_closer if self._autopilot else None

    def _read(self) -> None:
        record = next(self._telemetry, None)
        if record is None:
            self.finished = True
            return
        self._newest_s = max(self._newest_s, record.at_s)
        if isinstance(record, VehicleStatus) and record.airborne is not None:
            self.finished = bool(self._autopilot and self._airborne and not record.airborne)
            self._airborne = record.airborne
        if not isinstance(record, Tick):
            self._poses.add(record)
            self._unsent.append(record)

    def _truth(self, pose: Pose, at_s: float) -> TrueState:
        assert self._poses.origin
        east_m, north_m = self._world.frame.to_metres(*self._poses.origin.to_degrees(pose.east_m, pose.north_m))
        east_m, north_m = east_m - self._bias_m[0], north_m - self._bias_m[1]
        up_m = self._world.ground_m(east_m, north_m) + pose.height_agl_m - self._bias_m[2]
        reported_rad = pose.attitude.roll_rad, pose.attitude.pitch_rad, pose.attitude.yaw_rad
        roll_rad, pitch_rad, yaw_rad = (angle - bias for angle, bias in zip(reported_rad, self._bias_rad, strict=True))
        angles_rad = roll_rad, pitch_rad, yaw_rad
        return TrueState(at_s, east_m, north_m, up_m, *angles_rad, *pose.velocity_m_s, self._airborne is not False)


def read_flight(log: Path, settings: Settings) -> tuple[list[Telemetry], Area]:
    """A log's telemetry, and the ground beside its track from where it is above half of its usual height."""
    telemetry = list(read_telemetry(log, system=settings.autopilot.system_id))
    fixes = np.array([(p.lat_deg, p.lon_deg, p.height_above_home_m) for p in telemetry if isinstance(p, Position)])
    fixes = fixes.reshape(-1, 3)
    fixes = fixes[fixes[:, 2] > 3]
    if len(fixes) < 2:
        raise InputError(f"{log}: the aircraft never flies above 3 m with a GPS fix; give the log of a flight")
    fixes = fixes[fixes[:, 2] > np.median(fixes[:, 2]) / 2]
    frame = LocalFrame(*fixes[0, :2])
    track = shapely.LineString(frame.all_to_metres(fixes[:, :2])).simplify(1)
    return telemetry, Area.from_metres(log.stem, track.buffer(BESIDE_TRACK_M), frame)


def wait_for_fix(autopilot: Autopilot, address: str) -> Position:
    deadline_s = time.monotonic() + FIRST_FIX_WAIT_S
    while autopilot.position is None:
        if time.monotonic() > deadline_s:
            raise InputError(f"--vehicle {address}: {autopilot.fault or 'it has no GPS fix; wait for one'}")
        time.sleep(0.1)
    return autopilot.position


def live_telemetry(arrivals: queue.SimpleQueue[Telemetry]) -> Iterator[Telemetry | Tick]:
    """On a clock that starts at the first call, with ticks while the vehicle is silent."""
    zero_s = time.monotonic()
    while True:
        try:
            record = arrivals.get(timeout=SILENCE_TICK_S)
            yield replace(record, at_s=record.at_s - zero_s)
        except queue.Empty:
            yield Tick(time.monotonic() - zero_s)
