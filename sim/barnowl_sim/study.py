"""Many seeded searches of one scenario, and their statistics."""

import multiprocessing
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from barnowl.settings.optics import LensSettings
from barnowl.wire import Contact, Track, Upward
from barnowl_ground.coverage import Coverage
from barnowl_ground.detection import DEFAULT_COVER_FACTOR
from barnowl_onboard.pipeline import Pipeline
from barnowl_sim.carriers import UTC_AT_ZERO_S, BuiltIn
from barnowl_sim.flight import SimulatedFlight
from barnowl_sim.scenario import Scenario
from barnowl_sim.scene.materials import Materials
from barnowl_sim.scene.recorded import RecordedMaterials
from barnowl_sim.scene.world import World
from barnowl_sim.scoring import Outcome, Score, score

Senses = Literal["heat", "sound", "fused"]
Split = Literal["val", "test"]
Figures = dict[str, object]
COMPARED_LENSES_MM = (9.0, 13.0)
LOW_OBSTACLES_M = 2.0
# People are placed anywhere, on a car or in a crown too. The rest have a square of even ground round them.
EVEN_SIDE_M, EVEN_WITHIN_K = 3.0, 3.0


@dataclass(frozen=True)
class Trial:
    variant: str
    scenario: Scenario
    seed: int
    data: Path | None
    split: Split


@dataclass(frozen=True)
class Result:
    variant: str
    scores: dict[Senses, Score]
    minutes: float
    map_pod: float
    on_even_ground: list[bool]
    """For each person."""


@cache
def materials_from(data: Path | None, split: Split) -> Materials:
    return RecordedMaterials(data, split) if data else Materials()


def variants_of(scenario: Scenario) -> dict[str, Scenario]:
    """The same search with a closer look at doubtful contacts, and behind longer lenses."""
    settings = scenario.settings
    obstacles_m = settings.look_closer.obstacle_height_m
    asked = {"enabled": True, "automatic": True, "obstacle_height_m": obstacles_m or LOW_OBSTACLES_M}
    changes: dict[str, dict[str, object]] = {
        "closer look": {"look_closer": settings.look_closer.model_copy(update=asked)}
    }
    changes |= {f"{focal_mm:g} mm lens": {"lens": LensSettings(focal_mm=focal_mm)} for focal_mm in COMPARED_LENSES_MM}
    return {
        name: scenario.model_copy(update={"payload": settings.model_copy(update=change)})
        for name, change in changes.items()
    }


def fly_trial(trial: Trial) -> Result:
    settings = trial.scenario.settings
    world = World(trial.scenario, trial.seed, materials_from(trial.data, trial.split))
    flight = SimulatedFlight(world, settings, BuiltIn(world, settings))
    latest: dict[int, Contact] = {}
    tracks: list[Track] = []

    def emit(message: Upward) -> None:
        flight.relay(message)
        if isinstance(message, Contact):
            latest[message.number] = message
        elif isinstance(message, Track):
            tracks.append(message)

    pipeline = Pipeline(settings, f"{trial.seed:08x}", emit, utc_at_zero_s=UTC_AT_ZERO_S, simulated=True)
    for sample in flight.samples():
        pipeline.feed(sample)
    pipeline.finish()
    coverage = Coverage(DEFAULT_COVER_FACTOR)
    coverage.add(tracks)
    # Neither sense moves the other's places, so one flight also shows what each would have reported alone.
    by_senses: dict[Senses, list[Contact]] = {
        "heat": [contact.model_copy(update={"sounds": 0}) for contact in pipeline.contacts if contact.sightings],
        "sound": [contact for contact in latest.values() if not contact.sightings],
        "fused": pipeline.contacts,
    }
    scores = {senses: score(world, contacts, UTC_AT_ZERO_S) for senses, contacts in by_senses.items()}
    even = [flight.heat.ground_range_k(person.start_m, EVEN_SIDE_M) < EVEN_WITHIN_K for person in world.people]
    return Result(trial.variant, scores, flight.now_s / 60, coverage.segment_pod(world.area), even)


def fly_trials(trials: Sequence[Trial], workers: int | None) -> Iterator[Result]:
    """As they finish. `workers` is by default one for each core."""
    with multiprocessing.get_context("spawn").Pool(workers, _start_worker) as pool:
        yield from pool.imap_unordered(fly_trial, trials)


def summarise(results: Sequence[Result], senses: Senses = "fused") -> Figures:
    scores = [result.scores[senses] for result in results]
    outcomes = [outcome for one in scores for outcome in one.outcomes]
    in_open, hidden = ([outcome for outcome in outcomes if outcome.hidden == wanted] for wanted in (False, True))
    found, heard = _found(in_open), _found(hidden)
    flags = (flag for result in results for flag in result.on_even_ground)
    even = [outcome for outcome, flag in zip(outcomes, flags, strict=True) if flag and not outcome.hidden]
    false_confidences = [confidence for one in scores for confidence in one.false_confidences]
    minutes = sum(result.minutes for result in results)
    above = np.subtract.outer([outcome.confidence for outcome in found], false_confidences)
    return {
        "searches": len(results),
        "minutes": round(minutes, 1),
        "people_in_open": len(in_open),
        "found_in_open": _share(len(found), len(in_open)),
        "people_on_even_ground": len(even),
        "found_on_even_ground": _share(len(_found(even)), len(even)),
        "map_pod": None if senses == "sound" else round(float(np.mean([result.map_pod for result in results])), 3),
        "false_contacts": len(false_confidences),
        "false_contacts_per_10_min": round(10 * len(false_confidences) / minutes, 2),
        "person_ranked_above_false": _share(float(np.sum(np.sign(above) + 1) / 2), above.size),
        "reported_twice": _share(sum(outcome.reported_twice for outcome in outcomes), len(outcomes)),
        "two_reported_as_one": _share(sum(outcome.taken_for_another for outcome in in_open), len(in_open)),
        "median_error_m": _error_m(found, 50),
        "p90_error_m": _error_m(found, 90),
        "inside_circle": _share(sum(outcome.inside_circle for outcome in found), len(found)),
        "people_hidden": len(hidden),
        "found_hidden": _share(len(heard), len(hidden)),
        "hidden_median_error_m": _error_m(heard, 50),
        "hidden_inside_circle": _share(sum(outcome.inside_circle for outcome in heard), len(heard)),
    }


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    cv2.setNumThreads(1)


def _found(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if outcome.error_m is not None]


def _share(part: float, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None


def _error_m(found: Sequence[Outcome], percentile: float) -> float | None:
    return round(float(np.percentile([outcome.error_m or 0 for outcome in found], percentile)), 1) if found else None
