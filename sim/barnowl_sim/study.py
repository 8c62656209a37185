"""Many seeded searches of one scenario, and their statistics."""

import multiprocessing
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from barnowl.intervals import grouped_interval, wilson_interval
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
CLOSER_LOOK = "closer look"
LONGER_LENSES_MM = {"9 mm lens": 9.0, "13 mm lens": 13.0}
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
    seed: int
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
        CLOSER_LOOK: {"look_closer": settings.look_closer.model_copy(update=asked)}
    }
    changes |= {name: {"lens": LensSettings(focal_mm=focal_mm)} for name, focal_mm in LONGER_LENSES_MM.items()}
    return {
        name: scenario.model_copy(update={"payload": settings.model_copy(update=change)})
        for name, change in changes.items()
    }


def trials_of(scenario: Scenario, seeds: range, compared_seeds: range, data: Path | None, split: Split) -> list[Trial]:
    """The longest come first, so that no core is left with one at the end."""
    plain = [Trial("", scenario, seed, data, split) for seed in sorted({*seeds, *compared_seeds})]
    others = reversed(variants_of(scenario).items())
    return [Trial(name, other, seed, data, split) for name, other in others for seed in compared_seeds] + plain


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
    return Result(trial.variant, trial.seed, scores, flight.now_s / 60, coverage.segment_pod(world.area), even)


def fly_trials(trials: Sequence[Trial], workers: int | None) -> Iterator[Result]:
    """As they finish. `workers` is by default one for each core."""
    with multiprocessing.get_context("spawn").Pool(workers, _start_worker) as pool:
        yield from pool.imap_unordered(fly_trial, trials)


def rows_of(results: Iterable[Result], seeds: range, compared_seeds: range) -> dict[str, Figures]:
    """Some scenes are easier than others, so the variants follow a row of the plain search on their own seeds."""
    in_order = sorted(results, key=lambda result: result.seed)

    def row(variant: str, its_seeds: range, senses: Senses = "fused") -> Figures:
        return summarise([one for one in in_order if one.variant == variant and one.seed in its_seeds], senses)

    rows = {"heat alone": row("", seeds, "heat"), "sound alone": row("", seeds, "sound"), "fused": row("", seeds)}
    if not compared_seeds:
        return rows
    if compared_seeds != seeds:
        rows["fused, on the compared seeds"] = row("", compared_seeds)
    return rows | {name: row(name, compared_seeds) for name in (CLOSER_LOOK, *LONGER_LENSES_MM)}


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
        "found_in_open_interval": _interval(scores, in_open, _is_found),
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
        "inside_circle_interval": _interval(scores, found, lambda outcome: outcome.inside_circle),
        "people_hidden": len(hidden),
        "found_hidden": _share(len(heard), len(hidden)),
        "found_hidden_interval": _interval(scores, hidden, _is_found),
        "hidden_median_error_m": _error_m(heard, 50),
        "hidden_inside_circle": _share(sum(outcome.inside_circle for outcome in heard), len(heard)),
    }


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    cv2.setNumThreads(1)


def _is_found(outcome: Outcome) -> bool:
    return outcome.error_m is not None


def _found(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return list(filter(_is_found, outcomes))


def _interval(
    scores: Sequence[Score], among: Sequence[Outcome], holds: Callable[[Outcome], bool]
) -> list[float] | None:
    """The 95 % interval of a share. Whole searches are resampled, since their people share one set of biases.
    That says too little of a few searches, so the interval is never narrower than that of independent people."""
    if not among:
        return None
    search_of = {id(outcome): search for search, one in enumerate(scores) for outcome in one.outcomes}
    hits = np.array([holds(outcome) for outcome in among])
    ends = (
        *grouped_interval(lambda drawn: hits[drawn].mean(), [search_of[id(outcome)] for outcome in among]),
        *wilson_interval(int(hits.sum()), len(hits)),
    )
    return [round(min(ends), 3), round(max(ends), 3)]


def _share(part: float, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None


def _error_m(found: Sequence[Outcome], percentile: float) -> float | None:
    return round(float(np.percentile([outcome.error_m or 0 for outcome in found], percentile)), 1) if found else None
