"""The frames of reviewed contacts as a COCO folder, for `barnowl train thermal`."""

import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from barnowl.errors import InputError
from barnowl.wire import Media
from barnowl_ground.exports.pictures import Box, Bystanders, picture_size
from barnowl_ground.recordings import flown_flight
from barnowl_ground.store import ContactRecord, IncidentStore

Label = Literal["person", "dont_care", "negative"]
Sighting = tuple[ContactRecord, Media]

_CATEGORY_IDS = {"person": 1, "dont_care": 5}
_DONT_CARE: Label = "dont_care"
_NOT_PEOPLE = {"animal", "object"}


def write_training_set(store: IncidentStore, folder: Path) -> dict[str, int]:
    """Returns counts of what was written. The folder appears whole, or not at all."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists; give a new or empty folder")
    folder.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.resolve().parent) as scratch:
        (partial := Path(scratch, "set")).joinpath("images").mkdir(parents=True)
        counts = _write(store, partial)
        if not counts["images"]:
            raise InputError(f"{store.folder}: no confirmed or dismissed contact has a frame; review some on the map")
        folder.mkdir(exist_ok=True)
        for name in ("images", "annotations.json"):
            (partial / name).rename(folder / name)
    return counts


def _write(store: IncidentStore, folder: Path) -> dict[str, int]:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    counts: Counter[str] = Counter()
    bodies = (record.contact for record in store.contacts() if _label(record) != "negative")
    bystanders = Bystanders(bodies, store.tracks())
    for sightings in _by_frame(store):
        record, frame = sightings[0]
        boxes = _boxes(sightings)
        if not boxes or not (size := picture_size(frame)):
            continue
        regions = bystanders.regions([each.contact for each, _ in sightings], frame, size)
        boxes = dict.fromkeys(regions, _DONT_CARE) | boxes
        name = f"images/{frame.flight}-{frame.number}.jpg"
        (folder / name).write_bytes(frame.data)
        image = {"id": len(images) + 1, "file_name": name, "width": size[0], "height": size[1]}
        images.append(image | {"sequence": flown_flight(record.contact), "simulated": record.contact.simulated})
        counts.update(boxes.values())
        for box, label in boxes.items():
            if label != "negative":
                ids = {"id": len(annotations) + 1, "image_id": len(images), "category_id": _CATEGORY_IDS[label]}
                annotations.append(ids | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0})
    coco = {
        "info": {"description": f"Incident {store.name}: the detector's boxes, with the operators' verdicts"},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": number, "name": name} for name, number in _CATEGORY_IDS.items()],
    }
    (folder / "annotations.json").write_text(json.dumps(coco), encoding="utf-8")
    flights = len({image["sequence"] for image in images})
    labels = {"people": counts["person"], "negatives": counts["negative"], "dont_care": counts["dont_care"]}
    return {"images": len(images), "flights": flights} | labels


def _by_frame(store: IncidentStore) -> list[list[Sighting]]:
    """Two contacts may share one frame, which must then carry both their labels."""
    frames = store.all_media("frame")
    sightings: defaultdict[tuple[str, float, bytes], list[Sighting]] = defaultdict(list)
    for record in sorted(store.contacts(), key=lambda record: record.serial):
        if frame := frames.get(record.id):
            sightings[frame.flight, frame.utc_s, frame.data].append((record, frame))
    return list(sightings.values())


def _label(record: ContactRecord) -> Label:
    if record.state in {"new", "reopened"}:
        return "dont_care"
    return "negative" if record.state == "dismissed" and record.dismiss_reason in _NOT_PEOPLE else "person"


def _boxes(sightings: Sequence[Sighting]) -> dict[Box, Label]:
    """Empty if the frame teaches nothing, or would teach that someone with no box is background."""
    own = [(frame.box_px, _label(record)) for record, frame in sightings]
    if all(label == "dont_care" for _, label in own) or any(box is None for box, _ in own):
        return {}
    boxes: dict[Box, Label] = {box: "dont_care" for _, frame in sightings for box in frame.other_boxes_px}
    # Where two verdicts fall on one box, the later in this order stands.
    for wanted in ("negative", "dont_care", "person"):
        boxes |= {box: label for box, label in own if box and label == wanted}
    return boxes
