"""Thermal images with people boxed in them: the public sets, and any COCO or YOLO folder."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from barnowl.errors import InputError
from barnowl.records import Floats
from barnowl.tables import read_text

Split = Literal["train", "val", "test"]

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".tif", ".tiff", ".webp"})
# Each is one scene that stands for wilderness, whatever its split files say. The field is also development data.
_HELD_OUT: dict[str, tuple[Split, ...]] = {"aos_field": ("val", "test"), "aos_forest": ("test",)}
_SET_ASIDE = re.compile(r"(?<![a-z])(val|valid|validation|test)(?![a-z])", re.IGNORECASE)
_PERSON_NAMES = frozenset({"person", "people", "persons", "human", "pedestrian"})
_DONT_CARE_NAMES = frozenset({"dontcare", "ignore"})


@dataclass(frozen=True, slots=True)
class LabelledImage:
    """Boxes are (n, 4): left, top, width and height in pixels."""

    path: Path
    people: Floats
    dont_care: Floats
    """Regions where a detection is neither a hit nor a false alarm."""
    sequence: str
    """Images of one flight or clip share this, and must stay on one side of a split."""
    set_aside: bool = False
    """Whether the name of its label file or folder marks it as validation or test data."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """The COCO image record's other fields, such as `altitude_m`."""


class _Image(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: int | str
    file_name: str
    sequence: int | str | None = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, Annotated[FiniteFloat, Field(ge=0)], Annotated[FiniteFloat, Field(ge=0)]]
    iscrowd: bool = False


class _Category(BaseModel):
    id: int
    name: str


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def labelled_images(data: Path, source: str, split: Split) -> list[LabelledImage]:
    """One split of a public set, such as `hit_uav`. The AOS scenes come whole, and never as `train`."""
    folder = data / "thermal" / source
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; docs/train.md says how to get the public data sets")
    if source not in _HELD_OUT:
        return read_coco(folder / f"{split}.json")
    if split not in _HELD_OUT[source]:
        raise InputError(f"{folder}: kept for scoring, so it has no {split} split; use another set")
    return [image for path in sorted(folder.glob("*.json")) for image in read_coco(path)]


def read_training_folder(folder: Path) -> list[LabelledImage]:
    """Every image that the COCO files under `folder` list or, if it has none, its images with YOLO labels."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give a folder of COCO or YOLO labels")
    coco_files = [path for path in sorted(folder.rglob("*.json")) if '"annotations"' in read_text(path)]
    images = [image for path in coco_files for image in read_coco(path)] if coco_files else _read_yolo(folder)
    if any(_HELD_OUT.keys() & set(image.path.resolve().parts) for image in images):
        raise InputError(f"{folder}: the AOS scenes are kept for scoring and never trained on; use other images")
    return list({image.path: image for image in images}.values())


def read_coco(path: Path) -> list[LabelledImage]:
    """Images without a `sequence` share one if they share a label file and a folder."""
    try:
        coco = _Coco.model_validate_json(read_text(path))
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path}: {where or 'JSON'}: {fault['msg']}; export the labels as COCO again") from error
    kinds = _kinds({category.id: category.name for category in coco.categories}, path)
    boxes = defaultdict(list)
    listed = {str(image.id) for image in coco.images}
    if max((max(one.bbox) for one in coco.annotations if one.category_id in kinds), default=2) <= 1:
        raise InputError(f"{path}: its boxes are shares of the image; COCO gives left, top, width and height in pixels")
    for annotation in coco.annotations:
        if str(annotation.image_id) not in listed:
            raise InputError(f"{path}: a box is on image {annotation.image_id}, which is not listed; export it again")
        kind = kinds.get(annotation.category_id)
        boxes[str(annotation.image_id), "dont_care" if kind and annotation.iscrowd else kind].append(annotation.bbox)
    images, set_aside = [], bool(_SET_ASIDE.search(path.stem) or _SET_ASIDE.fullmatch(path.parent.name))
    for image in coco.images:
        file = _find_image(path, image.file_name)
        sequence = f"{file.parent.name}/{path.stem}" if image.sequence is None else str(image.sequence)
        people, dont_care = (_array(boxes[str(image.id), kind]) for kind in ("person", "dont_care"))
        images.append(LabelledImage(file, people, dont_care, sequence, set_aside, image.model_extra or {}))
    return images


def _find_image(labels: Path, name: str) -> Path:
    """Labelling tools put the images beside the file, or in `images` beside it or its folder."""
    name = name.replace("\\", "/")
    above = labels.parent.parent
    split = labels.stem.removeprefix("instances_")
    for folder in (labels.parent, labels.parent / "images", above / "images", above / "images" / split, above / split):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{labels}: its image {name} is missing; put it beside this file or in a folder named images")


def _kinds(names: Mapping[int, str], path: Path) -> dict[int, str]:
    plain = {number: "".join(filter(str.isalpha, str(name))).lower() for number, name in names.items()}
    kinds = {number: "person" for number, name in plain.items() if name in _PERSON_NAMES}
    if not kinds:
        raise InputError(f"{path}: no class is called person (found {', '.join(map(str, names.values()))}); rename it")
    return kinds | {number: "dont_care" for number, name in plain.items() if name in _DONT_CARE_NAMES}


def _array(boxes: Any) -> Floats:
    return np.array(boxes, np.float64).reshape(-1, 4)


def _read_yolo(folder: Path) -> list[LabelledImage]:
    """An image without a label file is empty, as in YOLO. The folder that an image lies in is its sequence."""
    kinds = _yolo_kinds(folder)
    files = [path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() in IMAGE_SUFFIXES]
    images, labelled = [], False
    for file in files:
        parts = ["labels" if part == "images" else part for part in file.relative_to(folder).parts]
        places = [place.with_suffix(".txt") for place in (folder.joinpath(*parts), file)]
        labels = next((place for place in places if place.is_file()), None)
        boxes = _yolo_boxes(labels, file, kinds) if labels else defaultdict(list)
        labelled |= labels is not None
        sequence = file.parent.relative_to(folder).as_posix()
        people, dont_care = _array(boxes["person"]), _array(boxes["dont_care"])
        images.append(LabelledImage(file, people, dont_care, sequence, bool(_SET_ASIDE.search(sequence))))
    if not labelled:
        raise InputError(f"{folder}: no labels here; give a folder with a COCO .json, or YOLO images and .txt files")
    return images


def _yolo_kinds(folder: Path) -> dict[int, str] | None:
    for path in sorted(folder.glob("*.y*ml")):
        try:
            names = yaml.safe_load(read_text(path))["names"]
        except (yaml.YAMLError, KeyError, TypeError) as error:
            raise InputError(f"{path}: no readable `names` list; add one, such as names: [person]") from error
        return _kinds(names if isinstance(names, dict) else dict(enumerate(names)), path)
    for path in sorted([*folder.rglob("classes.txt"), *folder.rglob("*.names")]):
        return _kinds(dict(enumerate(read_text(path).splitlines())), path)
    return None


def _yolo_boxes(labels: Path, file: Path, kinds: Mapping[int, str] | None) -> dict[str | None, list[Floats]]:
    pixels = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_GRAYSCALE) if file.stat().st_size else None
    if pixels is None:
        raise InputError(f"{file}: not a readable image; replace or remove it")
    boxes = defaultdict(list)
    for number, line in enumerate(read_text(labels).splitlines(), 1):
        if not line.strip():
            continue
        try:
            kind, box = _yolo_line(line)
        except ValueError as error:
            fault = f"line {number} is not `class x y width height` with values from 0 to 1"
            raise InputError(f"{labels}: {fault}; correct it") from error
        if kinds is None and kind:
            raise InputError(f"{labels}: line {number} has class {kind}; name the classes, one a line, in classes.txt")
        boxes[kinds.get(kind) if kinds else "person"].append(box * np.tile(pixels.shape[::-1], 2))
    return boxes


def _yolo_line(line: str) -> tuple[int, Floats]:
    """A box, with or without a score after it, or the corners of an outline."""
    kind, *values = map(float, line.split())
    if not kind.is_integer() or len(values) < 4 or not all(0 <= value <= 1.001 for value in values):
        raise ValueError(line)
    if len(values) <= 5:
        x, y, width, height = values[:4]
        return int(kind), np.array([x - width / 2, y - height / 2, width, height])
    corners = np.reshape(values, (-1, 2))
    return int(kind), np.concatenate([corners.min(axis=0), np.ptp(corners, axis=0)])
