"""Scoring a fusion model: the paper's task and its table, and the four cases that a search meets."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from barnowl.datasets.images import Split
from barnowl.intervals import grouped_interval, wilson_interval
from barnowl.records import Floats
from barnowl_onboard.fusion.classifier import Head
from barnowl_onboard.fusion.features import SOUND_SAMPLES
from barnowl_onboard.fusion.judge import MOST_CROPS, Extractors, Fusion
from barnowl_training.fusion import fitting
from barnowl_training.fusion.dca import fit_cca
from barnowl_training.fusion.detectors import Detectors
from barnowl_training.fusion.pairs import FLIGHT_SNRS_DB, NOBODY, SEEN_ONLY, Examples, Pairs, Sampler, four_cases

BASIS = "pairs drawn from separate real images and sounds within one split, each sound mixed into rotor noise"
FLOAT_FOLDER = "float"
"""Where training leaves the networks as they were before quantisation."""
BINS = 10
CCA_DIRECTIONS = 8
WILDERNESS: dict[Split, tuple[str, ...]] = {"val": ("aos_field",), "test": ("aos_field", "aos_forest")}


@dataclass
class Evaluation:
    threshold: float
    figures: dict[str, tuple[float, tuple[float, float]]] = field(default_factory=dict)
    """Each with its 95 % interval."""
    facts: dict[str, float] = field(default_factory=dict)
    """Counts, and what training measured."""
    outcomes: dict[float, tuple[NDArray[np.int_], Floats]] = field(default_factory=dict)
    """By SNR: each contact's case and confidence."""

    def add(self, name: str, figure: Callable[[NDArray[Any]], float], pairs: Pairs, rows: NDArray[np.bool_]) -> None:
        """The interval covers resampling both by image sequence and by sound recording, as each is used many times."""
        chosen = np.flatnonzero(rows)
        ends = [grouped_interval(lambda drawn: figure(chosen[drawn]), part.groups[chosen], 300) for part in pairs]
        self.figures[name] = figure(chosen), (float(np.min(ends)), float(np.max(ends)))

    def add_share(
        self, name: str, hits: NDArray[np.bool_], pairs: Pairs, rows: NDArray[np.bool_] | None = None
    ) -> None:
        self.add(name, lambda drawn: float(hits[drawn].mean()), pairs, np.ones_like(hits) if rows is None else rows)


def paper_accuracy(head: Head, pairs: Pairs) -> float:
    return float(np.mean((head.margins(pairs.images.features, pairs.sounds.features) > 0) == pairs.person))


def reliability(confidences: Floats, person: NDArray[np.bool_]) -> tuple[Floats, Floats, Floats]:
    """For each bin that holds any: its count, its mean confidence, and its share of people."""
    bins = np.minimum(confidences * BINS, BINS - 1).astype(int)
    counts, claimed, found = (np.bincount(bins, weights, BINS) for weights in (np.ones(len(bins)), confidences, person))
    used = counts > 0
    return counts[used].astype(float), claimed[used] / counts[used], found[used] / counts[used]


def calibration_error(confidences: Floats, person: NDArray[np.bool_]) -> float:
    counts, claimed, found = reliability(confidences, person)
    return float(np.average(np.abs(claimed - found), weights=counts))


def evaluate_fusion(
    data: Path,
    folder: Path | None = None,
    split: Split = "test",
    *,
    detectors: Detectors | None = None,
    share: float = 1.0,
    rivals: bool = True,
    report: Callable[[str], None] = lambda _: None,
) -> Evaluation:
    fusion = Fusion(folder)
    detectors = detectors or Detectors()
    if detectors.digest() != fusion.card.detectors:
        report("this model was fitted to other detectors; barnowl train fusion --refit fits it to these")
    names: tuple[Split, ...] = ("train", "val", split)
    train, val, sampler = (Sampler(data, name, fusion.extractors, detectors, share) for name in names)
    result = Evaluation(fusion.card.doubtful_below)
    result.facts |= {f"val_accuracy_{kind}": value for kind, value in fusion.card.val_accuracy.items()}
    report("scoring the paper's task")
    pairs = sampler.paper_pairs()
    margins = {"paper_accuracy": fusion.classifier.paper.margins(pairs.images.features, pairs.sounds.features)}
    if rivals:
        report("fitting the other ways to fuse")
        margins |= _rival_margins(fusion.classifier.paper, train.paper_pairs(), val.paper_pairs(), pairs)
    if folder and (folder / FLOAT_FOLDER).is_dir():
        same = Sampler(data, split, Extractors(folder / FLOAT_FOLDER), detectors, share).paper_pairs()
        margins["paper_accuracy_float"] = fusion.classifier.paper.margins(same.images.features, same.sounds.features)
    for name, margin in margins.items():
        result.add_share(name, (margin > 0) == pairs.person, pairs)
    report("scoring the four cases")
    candidates = sampler.candidates()
    result.facts |= {"people": int(candidates.person.sum()), "false_candidates": int((~candidates.person).sum())}
    for snr_db in FLIGHT_SNRS_DB:
        score_cases(result, fusion, four_cases(candidates, sampler.scored_sounds(snr_db), fusion.classifier), snr_db)
    for name, worst in (("silent_recall", min), ("false_candidates_demoted", min), ("expected_calibration_error", max)):
        result.figures[name] = worst(result.figures[f"{name}_at_{snr_db:.0f}db"] for snr_db in FLIGHT_SNRS_DB)
    report("scoring wilderness")
    for source in WILDERNESS[split]:
        score_sightings(result, fusion, source, sampler.candidates([source]))
    score_sightings(result, fusion, "overhead", sampler.overhead_candidates())
    score_sightings(result, fusion, "rendered", sampler.rendered_candidates())
    result.figures["cpu_ms_per_contact"] = _cpu_ms(fusion)
    return result


def _cpu_ms(fusion: Fusion) -> tuple[float, tuple[float, float]]:
    """For the costliest contact, which has every crop and a sound: the median, and the middle 95 % of the runs."""
    rng = np.random.default_rng(0)
    crops = list(rng.integers(2**14, size=(MOST_CROPS, 64, 64), dtype=np.uint16))
    sound = rng.standard_normal(SOUND_SAMPLES, np.float32)
    ends_s = [time.thread_time() for _ in range(101) if fusion.judge(crops, 0.5, sound, 0.5)]
    median, low, high = np.percentile(1000 * np.diff(ends_s), [50, 2.5, 97.5]).tolist()
    return median, (low, high)


def _rival_margins(head: Head, train: Pairs, val: Pairs, scored: Pairs) -> dict[str, Floats]:
    """The paper's table. As for DCA, a projection learns from `train` and the SVM on it from `val`."""
    features = train.images.features, train.sounds.features
    odds = [fitting.fit_logistic(part, train.person, penalty=float(part.var(axis=0).sum())) for part in features]
    cca = fit_cca(features[0], features[1], CCA_DIRECTIONS, fitting.SHRINKAGE)
    spreads = [np.sqrt(part.var(axis=0).sum()) for part in features]
    ways: dict[str, Callable[[Any, Any], Any]] = {
        "image_alone": lambda image, _: head.image(image),
        "sound_alone": lambda _, sound: head.sound(sound),
        "concatenation": lambda image, sound: np.hstack([image / spreads[0], sound / spreads[1]]),
        "sum": lambda image, sound: image / spreads[0] + sound / spreads[1],
        "cca": lambda image, sound: np.hstack([cca[0](image), cca[1](sound)]),
        "dca_summed": lambda image, sound: head.image(image) + head.sound(sound),
    }
    margins = {}
    for name, fuse in ways.items():
        machine = fitting.fit_machine(fuse(val.images.features, val.sounds.features), val.person)
        margins[f"accuracy_{name}"] = machine.margins(fuse(scored.images.features, scored.sounds.features))
    product = odds[0](scored.images.features) + odds[1](scored.sounds.features)
    return margins | {"accuracy_product_of_odds": product[:, 0]}


def score_cases(result: Evaluation, fusion: Fusion, pairs: Pairs, snr_db: float) -> None:
    confidences, person, at = fusion.classifier.confidences(pairs.contacts), pairs.person, f"at_{snr_db:.0f}db"
    kept = confidences >= result.threshold
    result.outcomes[snr_db] = pairs.cases, confidences
    result.add_share(f"silent_recall_{at}", kept, pairs, pairs.cases == SEEN_ONLY)
    result.add_share(
        f"false_candidates_demoted_{at}", ~kept, pairs, (pairs.cases == NOBODY) & (pairs.images.scores > 0)
    )
    result.add(
        f"expected_calibration_error_{at}",
        lambda drawn: calibration_error(confidences[drawn], person[drawn]),
        pairs,
        np.ones_like(person),
    )


def score_sightings(result: Evaluation, fusion: Fusion, name: str, found: Examples) -> None:
    """By heat alone. The frames of one flight are alike, so these intervals are too narrow."""
    kept = fusion.classifier.seen(Pairs(found, found).contacts) >= result.threshold
    for figure, hits in (("recall", kept[found.person]), ("demoted", ~kept[~found.person])):
        result.facts[f"{name}_{figure}_of"] = len(hits)
        if len(hits):
            result.figures[f"{name}_{figure}"] = float(hits.mean()), wilson_interval(int(hits.sum()), len(hits))
