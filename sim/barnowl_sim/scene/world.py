"""The truth of one search: the ground, and who and what is on it. The payload never sees any of this."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely

from barnowl.areas import Area, read_areas
from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame
from barnowl.records import Floats, Sound
from barnowl.terrain import Terrain
from barnowl_sim import bodies
from barnowl_sim.bodies import Pose
from barnowl_sim.scenario import APART_M, Person, Scenario
from barnowl_sim.scene.materials import PATCH_TEXEL_M, SKIN_C, Materials, Patch, ambient_c, warmed

PLACING_TRIES = 200
RELIEF_WAVELENGTHS_M = (90.0, 160.0)
CALL_DB = {"voice": 88.0, "whistle": 110.0}
POSES: tuple[Pose, ...] = ("lying", "lying", "curled", "sitting", "standing")


@dataclass(frozen=True)
class Call:
    sound: Sound
    level_db: float
    """At 1 m."""
    every_s: float


@dataclass(frozen=True, eq=False)
class Thing:
    kind: Literal["person", "animal", "rock"]
    start_m: Floats
    """East and north."""
    patch: Patch | None
    """None for someone who is hidden."""
    call: Call | None = None
    walk_m: Floats | None = None
    """How far, east and north, it walks before it turns back."""
    speed_m_s: float = 0.0
    apart_m: float = APART_M

    def position_m(self, at_s: float) -> Floats:
        if self.walk_m is None:
            return self.start_m
        lengths = at_s * self.speed_m_s / math.hypot(*self.walk_m)
        return self.start_m + self.walk_m * abs(math.remainder(lengths, 2))


class World:
    """Metres run east, north and up from the ground at the area's centre. `area` replaces the scenario's own."""

    def __init__(self, scenario: Scenario, seed: int, materials: Materials, area: Area | None = None) -> None:
        self.scenario, self.seed, self.materials = scenario, seed, materials
        self.area = area or scenario_area(scenario)
        self.frame = LocalFrame(*self.area.centre)
        self._ground = self.area.in_metres(self.frame)
        self._rng = rng = self.rng("things")
        self.terrain = Terrain(scenario.area.terrain) if scenario.area.terrain else None
        self.home_amsl_m = self._elevation_m(0, 0) if self.terrain else 100.0
        self._waves = [(length_m, rng.uniform(0, math.tau)) for length_m in RELIEF_WAVELENGTHS_M]
        self.things: list[Thing] = []
        for person in scenario.people:
            for _ in range(person.count):
                self.things += self._party(person)
        for _ in range(scenario.animals):
            patch = warmed(bodies.render_animal(rng, PATCH_TEXEL_M), scenario, SKIN_C - rng.uniform(4, 10))
            self.things.append(Thing("animal", self._free_place_m(), patch))
        for _ in range(scenario.warm_rocks):
            warmth_k = rng.uniform(3, 9) * (2 if scenario.weather.daylight else 1)
            patch = warmed(bodies.render_rock(rng, PATCH_TEXEL_M), scenario, ambient_c(scenario) + warmth_k)
            self.things.append(Thing("rock", self._free_place_m(), patch))

    @property
    def people(self) -> list[Thing]:
        return [thing for thing in self.things if thing.kind == "person"]

    def rng(self, purpose: str) -> np.random.Generator:
        """One stream for each purpose, so that changing the lens, say, leaves the people where they were."""
        return np.random.default_rng([self.seed, *purpose.encode()])

    def ground_m(self, east_m: float, north_m: float) -> float:
        if self.terrain:
            return self._elevation_m(east_m, north_m) - self.home_amsl_m
        waves = (
            math.sin(math.tau * (east_m * math.cos(heading_rad) + north_m * math.sin(heading_rad)) / length_m)
            for length_m, heading_rad in self._waves
        )
        return self.scenario.area.relief_m * sum(waves) / len(self._waves)

    def _elevation_m(self, east_m: float, north_m: float) -> float:
        assert self.terrain
        lat_deg, lon_deg = self.frame.to_degrees(east_m, north_m)
        elevation_m = self.terrain.elevation_m(lat_deg, lon_deg)
        if elevation_m is None:
            raise InputError(f"{self.terrain.path}: no elevation at {lat_deg:.5f}, {lon_deg:.5f}; cover the whole area")
        return elevation_m

    def _party(self, person: Person) -> Iterator[Thing]:
        rng = self._rng
        place_m = self._free_place_m() if person.east_m is None else np.array([person.east_m, person.north_m])
        walk_m = self._free_place_m(place_m) - place_m if person.walk_m_s else None
        call = None
        if person.call != "silent":
            sound = self.materials.voice(rng) if person.call == "voice" else self.materials.whistle(rng)
            call = Call(sound, person.call_db or CALL_DB[person.call], person.call_every_s)
        heading_rad = rng.uniform(0, math.tau)
        for _ in range(1 + person.companions):
            yield Thing("person", place_m, self._body(person), call, walk_m, person.walk_m_s, person.apart_m)
            place_m = place_m + rng.uniform(2, 3) * np.array([math.sin(heading_rad), math.cos(heading_rad)])
            call = None

    def _body(self, person: Person) -> Patch | None:
        if person.cover == 1:
            return None
        rng = self._rng
        pose = person.pose or ("standing" if person.walk_m_s else POSES[rng.integers(len(POSES))])
        patch = self.materials.person(rng, self.scenario, pose, person.clothing)
        leaves = bodies.smooth_noise(rng, patch.alpha.shape, 0.2 / PATCH_TEXEL_M)
        gaps = leaves >= np.quantile(leaves, person.cover)
        return Patch(patch.heat_c * gaps, patch.alpha * gaps)

    def _free_place_m(self, *also_avoid_m: Floats) -> Floats:
        taken_m = np.array([*(thing.start_m for thing in self.things), *also_avoid_m, (np.inf, np.inf)])
        west, south, east, north = self._ground.bounds
        places_m = np.empty((0, 2))
        while not len(places_m):
            places_m = self._rng.uniform((west, south), (east, north), (PLACING_TRIES, 2))
            places_m = places_m[shapely.contains_xy(self._ground, places_m)]
        wanted_m = [*(thing.apart_m for thing in self.things), *[APART_M] * (len(also_avoid_m) + 1)]
        room_m = (np.linalg.norm(places_m[:, None] - taken_m, axis=2) - wanted_m).min(axis=1)
        return np.asarray(places_m[np.argmax(np.minimum(room_m, 0))])


def scenario_area(scenario: Scenario, centre: tuple[float, float] | None = None) -> Area:
    """The file's areas together, or else the rectangle, which `centre` moves."""
    area = scenario.area
    if area.file:
        areas = read_areas(area.file)
        return Area(area.file.stem, shapely.union_all([part.lon_lat for part in areas]))
    east_m, north_m = area.east_west_m / 2, area.north_south_m / 2
    frame = LocalFrame(*(centre or (area.lat, area.lon)))
    return Area.from_metres("Simulated search", shapely.box(-east_m, -north_m, east_m, north_m), frame)
