"""Writing a model's card: its scores' meaning, its threshold and its reach."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from barnowl.datasets.images import LabelledImage
from barnowl_onboard.thermal.detector import SHIPPED_MODEL, PersonDetector, ThermalCard
from barnowl_onboard.watcher import FOLLOWED_SCORE
from barnowl_training.thermal import scoring
from barnowl_training.thermal.crops import scaled
from barnowl_training.thermal.evaluation import LOWEST_SCORE, match_pictures, public_pictures
from barnowl_training.thermal.reach import FOUND_STRENGTH, recall_by_length
from barnowl_training.thermal.recipes import read_pictures

_LEAST_RAW_SCORE = 0.15
_TRAINED_ON = "HIT-UAV, LTD harbour, Thermal Cheetah and Halmstad (training parts), and rendered bodies and wilderness"


def inherit_card(model: Path, shipped: ThermalCard, held_back: Sequence[LabelledImage]) -> None:
    """A fine-tuned model keeps the shipped threshold and score scale, which the tracker and fusion are fitted to.

    It keeps the reach too, as a few flights cannot measure that, lowered if it finds fewer of the held-back people.
    """
    shipped.save_beside(model)
    pictures = read_pictures(held_back)
    old, new = (
        scoring.recall(match_pictures(PersonDetector(path, FOUND_STRENGTH), pictures), FOUND_STRENGTH)
        for path in (SHIPPED_MODEL, model)
    )
    kept = new / old if new < old else 1
    reach = {length_px: round(kept * share, 3) for length_px, share in shipped.recall_by_length_px.items()}
    shipped.model_copy(update={"recall_by_length_px": reach}).save_beside(model)


def write_card(model: Path, data: Path) -> None:
    """From the public validation sets."""
    aerial, field = public_pictures(data, "hit_uav", "val"), public_pictures(data, "aos_field", "val")
    every = aerial + field + public_pictures(data, "ltd_harbour", "val")
    card = ThermalCard(min_score=_LEAST_RAW_SCORE, trained_on=_TRAINED_ON)
    card.save_beside(model)

    # Focal loss leaves scores timid; Platt's fit turns them into the share of such boxes that are people.
    boxes = scoring.pooled(match_pictures(PersonDetector(model), every + [scaled(one, 0.5) for one in aerial]))
    hits = boxes.people[boxes.people > 0]
    is_person = np.arange(len(hits) + len(boxes.false)) < len(hits)
    fit = LogisticRegression().fit(logit(np.concatenate([hits, boxes.false]))[:, None], is_person)
    gain, offset = round(float(fit.coef_[0, 0]), 3), round(float(fit.intercept_[0]), 3)
    card = card.model_copy(update={"logit_gain": gain, "logit_offset": offset})
    card.save_beside(model)

    min_score = scoring.threshold_at(match_pictures(PersonDetector(model, LOWEST_SCORE), aerial))
    card = card.model_copy(update={"min_score": max(round(min_score, 2), 0.05)})
    recalls = recall_by_length(PersonDetector(model, FOLLOWED_SCORE), every)
    card.model_copy(update={"recall_by_length_px": recalls}).save_beside(model)
