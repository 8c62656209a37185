"""A simulated search, as a user describes it. docs/simulate.md lists the keys."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from barnowl.settings import Settings
from barnowl.settings.optics import LensSettings
from barnowl.settings.section import Section, UserPath, read_toml
from barnowl.settings.versioned import Versioned
from barnowl_sim.bodies import Clothing, Pose

Call = Literal["silent", "voice", "whistle"]
RotorLevel = Annotated[float, Field(ge=0, le=140)]
MAX_THINGS = 500
APART_M = 12.0  # between things placed at random, so that each contact has one explanation


class Area(Section):
    file: UserPath | None = None
    """GeoJSON, KML or GPX. Without it, the area is a rectangle."""
    lat: float = Field(46.8, ge=-80, le=80)
    """The rectangle's centre."""
    lon: float = Field(10.3, ge=-180, le=180)
    east_west_m: float = Field(55.0, ge=5, le=3000)
    north_south_m: float = Field(110.0, ge=5, le=3000)
    terrain: UserPath | None = None
    """An elevation model. Without it, the ground rolls by `relief_m`."""
    relief_m: float = Field(1.0, ge=0, le=15)
    trees_per_ha: float = Field(12.0, ge=0, le=200)


class Flight(Section):
    height_m: float = Field(30.0, ge=3, le=120)
    speed_m_s: float = Field(5.0, ge=1, le=15)
    spacing_m: float | None = Field(None, ge=1, le=200)
    """Between lines. By default the planner chooses it."""
    rotors_db: tuple[RotorLevel, RotorLevel] = (83.0, 98.0)
    """The range from which the rotors' level at the microphone is drawn."""


class Weather(Section):
    daylight: bool = False
    """By day the ground is warmer and far more patchy."""
    wind_m_s: float = Field(4.0, ge=0, le=12)
    wind_from_deg: float | None = Field(None, ge=0, le=360)


class Biases(Section):
    """One sigma of the errors that are drawn once for each flight. Noise comes on top."""

    gps_m: float = Field(1.5, ge=0, le=50)
    compass_deg: float = Field(3.0, ge=0, le=45)
    tilt_deg: float = Field(1.0, ge=0, le=20)
    height_m: float = Field(1.5, ge=0, le=20)
    timing_s: float = Field(0.05, ge=0, le=1)


class Person(Section):
    """What is left out is drawn at random."""

    count: int = Field(1, ge=0, le=MAX_THINGS)
    east_m: float | None = None
    """From the area's centre."""
    north_m: float | None = None
    apart_m: float = Field(APART_M, ge=0, le=1000)
    """How far off what is placed after them stays, where there is room."""
    companions: int = Field(0, ge=0, le=5)
    """Silent people, each 2 to 3 m from the last."""
    pose: Pose | None = None
    clothing: Clothing | None = None
    cover: float = Field(0.0, ge=0, le=1)
    """The share of the body under leaves. At 1 the person is hidden."""
    call: Call = "silent"
    call_db: float | None = Field(None, ge=50, le=130)
    """At 1 m. By default 88 for a voice (a full shout) and 110 for a whistle."""
    call_every_s: float = Field(15.0, ge=4, le=600)
    walk_m_s: float = Field(0.0, ge=0, le=3)

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        if (self.east_m is None) != (self.north_m is None):
            raise ValueError("give both east_m and north_m, or neither")
        return self


class Fault(Section):
    part: Literal["camera", "microphone", "gps", "telemetry", "link"]
    start_s: float = Field(ge=0)
    seconds: float = Field(gt=0)


class Scenario(Versioned):
    readable_version = 1
    version: int = 1
    area: Area = Area()
    flight: Flight = Flight()
    weather: Weather = Weather()
    biases: Biases = Biases()
    people: tuple[Person, ...] = Field((Person(count=3),), max_length=MAX_THINGS)
    animals: int = Field(0, ge=0, le=MAX_THINGS)
    warm_rocks: int = Field(4, ge=0, le=MAX_THINGS)
    faults: tuple[Fault, ...] = ()
    payload: Settings = Settings()
    """The payload's own settings. The lens is 4 mm unless they give one."""

    @property
    def settings(self) -> Settings:
        lens = self.payload.lens
        if lens.focal_mm or lens.focal_px:
            return self.payload
        return self.payload.model_copy(update={"lens": LensSettings(focal_mm=4, distortion=lens.distortion)})

    def has_fault(self, part: str, at_s: float) -> bool:
        return any(fault.part == part and 0 <= at_s - fault.start_s < fault.seconds for fault in self.faults)


def shipped_scenario(name: Literal["demo", "standard"]) -> Scenario:
    return read_toml(Path(__file__).with_name("scenarios") / f"{name}.toml", Scenario)
