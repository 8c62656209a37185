"""Fitting DCA, the SVM and the calibration to the networks' features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from barnowl.errors import InputError
from barnowl.records import Floats
from barnowl_onboard.fusion.classifier import Classifier, Head, Machine, Projection
from barnowl_training.fusion.dca import fit_dca
from barnowl_training.fusion.pairs import TOO_FEW, Examples, Pairs, four_cases, join

SVM_C = 180.0
SVM_GAMMA = 0.05
"""For points of unit spread: wide enough that the margin rises steadily with either sense's evidence."""
SVM_POINTS = 2400
SHRINKAGE = 0.2
# Nobody, seen only, heard only, both. Were the four equally common, heat and sound would have no covariance for DCA.
CASE_SHARES = (0.4, 0.17, 0.17, 0.26)
KEPT_ON_VAL = 0.965


def fit_machine(points: NDArray[Any], person: NDArray[np.bool_], gamma: float = SVM_GAMMA) -> Machine:
    """`gamma` is against the points' mean variance."""
    rows = np.random.default_rng(0).permutation(len(person))[:SVM_POINTS]
    gamma /= float(points.var(axis=0).sum()) / min(points.shape[1], 2)
    svm = SVC(C=SVM_C, gamma=gamma).fit(points[rows], person[rows])
    return Machine(svm.support_vectors_, svm.dual_coef_[0], svm.intercept_, np.array(gamma))


def fit_projections(pairs: Pairs) -> tuple[Projection, Projection]:
    """DCA's strongest direction for each sense, scaled to unit spread, and turned so that a person is positive."""
    fitted = fit_dca(pairs.images.features, pairs.sounds.features, pairs.cases, 1, SHRINKAGE)
    turned = []
    for projection, examples in zip(fitted, pairs, strict=True):
        points = projection(examples.features)
        gain = np.sign(points[examples.person].mean()) / points.std()
        turned.append(Projection(projection.weights * gain, projection.offset * gain))
    return turned[0], turned[1]


def fit_head(train: Pairs, val: Pairs) -> Head:
    """The networks are surer of what they trained on than they deserve, so the SVM weighs them on `val`."""
    image, sound = fit_projections(train)
    return Head(
        image, sound, fit_machine(np.hstack([image(val.images.features), sound(val.sounds.features)]), val.person)
    )


def fit_logistic(
    terms: NDArray[Any], person: NDArray[np.bool_], *, balanced: bool = False, penalty: float = 1.0
) -> Projection:
    """To the log odds of a person."""
    if person.all() or not person.any():
        raise InputError(TOO_FEW)
    model = LogisticRegression(alpha=penalty, class_weight="balanced" if balanced else None, max_iter=300)
    model.fit(terms, person)
    return Projection(model.coef_.T, model.intercept_)


def all_cases(images: Examples, sounds: Examples, count: int = 10_000) -> Pairs:
    rng = np.random.default_rng(0)
    counts = [round(share * count) for share in CASE_SHARES]
    return Pairs(
        join(images.take(images.person == bool(case & 1)).draw(rng, counts[case]) for case in range(4)),
        join(sounds.take(sounds.person == bool(case & 2)).draw(rng, counts[case]) for case in range(4)),
    )


def fit_classifier(paper: Head, train: Pairs, candidates: Examples, sounds: Examples) -> Classifier:
    """`train` holds all four cases. The `candidates` and `sounds` are from `val`, with the first stage's scores."""
    events = sounds.take(sounds.scores > 0)
    audible = sounds.take(~sounds.person | (sounds.scores > 0))
    no_image = _mean(candidates.take(~candidates.person))
    unfitted = Projection(np.zeros((2, 1)), np.zeros(1))
    flight = fit_head(train, all_cases(candidates, audible))
    classifier = Classifier(paper, flight, no_image, _mean(events), unfitted, unfitted, unfitted)
    heat = fit_logistic(classifier.heat_terms(Pairs(candidates, candidates).contacts), candidates.person, balanced=True)
    sound = fit_logistic(classifier.sound_terms(Pairs(events, events).contacts), events.person, balanced=True)
    classifier = classifier._replace(heat=heat, sound=sound)
    contacts = four_cases(candidates, sounds, classifier)
    heard = contacts.sounds.scores > 0
    return classifier._replace(
        fused=fit_logistic(classifier.fused_terms(contacts.contacts)[heard], contacts.person[heard])
    )


def choose_threshold(classifier: Classifier, candidates: Examples) -> float:
    people = candidates.take(candidates.person)
    return float(np.quantile(classifier.seen(Pairs(people, people).contacts), 1 - KEPT_ON_VAL))


def _mean(examples: Examples) -> Floats:
    return np.asarray(examples.features.mean(axis=0), np.float64)
