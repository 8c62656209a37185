import json

import cv2
import numpy as np
import pytest

from barnowl.datasets.images import labelled_images, read_training_folder
from barnowl.errors import InputError

BOX = [10, 20, 20, 10]
YOLO_BOX = "0.2 0.5 0.2 0.2"


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            cv2.imwrite(str(folder / name), np.zeros((50, 100), np.uint8))
        else:
            (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder


def coco(file_name="a.png", person="person", **annotation):
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": file_name}],
            "annotations": [
                {"image_id": 1, "category_id": 7, "bbox": BOX} | annotation,
                {"image_id": 1, "category_id": 2, "bbox": [0, 0, 5, 5]},
            ],
            "categories": [{"id": 7, "name": person}, {"id": 2, "name": "car"}],
        }
    )


@pytest.mark.parametrize(
    "files",
    [
        {"train/_annotations.coco.json": coco(), "train/a.png": None},
        {"annotations/instances_train.json": "\ufeff" + coco(person="Person"), "images/train/a.png": None},
        {"result.json": coco("images\\a.png"), "images/a.png": None},
        {"images/train/a.png": None, "labels/train/a.txt": f"0 {YOLO_BOX}\n"},
        {"a.png": None, "a.txt": f"\ufeff1 {YOLO_BOX}\r\n\r\n0 .1 .1 .1 .1", "classes.txt": "car\r\nPerson\r\n"},
        {"train/images/a.png": None, "train/labels/a.txt": f"1\t{YOLO_BOX}", "data.yaml": "names: [car, human]"},
        {"a.png": None, "a.txt": f"3 {YOLO_BOX}", "data.yml": "names:\n  3: person"},
        {"a.png": None, "a.txt": "0 0.1 0.4 0.3 0.4 0.2 0.6"},
        {"a.png": None, "a.txt": f"0 {YOLO_BOX} 0.93"},
    ],
)
def test_labels_as_tools_save_them_give_the_same_box(tmp_path, files):
    (image,) = read_training_folder(put(tmp_path, files))
    assert image.people.tolist() == [pytest.approx(BOX)]


def test_a_crowd_is_neither_a_hit_nor_a_false_alarm(tmp_path):
    (image,) = read_training_folder(put(tmp_path, {"a.json": coco(iscrowd=1), "a.png": None}))
    assert (image.people.tolist(), image.dont_care.tolist()) == ([], [BOX])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.json": coco()}, "a.png is missing"),
        ({"a.json": coco(person="walker"), "a.png": None}, "no class is called person"),
        ({"a.json": coco(bbox=[1, 2, 3]), "a.png": None}, "bbox"),
        ({"a.json": coco(image_id=2), "a.png": None}, "image 2"),
        ({"a.json": coco(bbox=[0.2, 0.5, 0.2, 0.2]), "a.png": None}, "in pixels"),
        ({"a.png": None, "a.txt": "0 20 25 20 10"}, "line 1"),
        ({"a.png": None, "a.txt": f"0 {YOLO_BOX}\n1 {YOLO_BOX}"}, "classes.txt"),
        ({"a.png": None}, "no labels"),
        ({"aos_forest/train.json": coco(), "aos_forest/a.png": None}, "never trained on"),
    ],
)
def test_labels_that_would_teach_the_wrong_thing_are_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_training_folder(put(tmp_path, files))


@pytest.mark.parametrize(("source", "split"), [("aos_field", "train"), ("aos_forest", "train"), ("aos_forest", "val")])
def test_the_wilderness_scenes_are_only_for_scoring(tmp_path, source, split):
    put(tmp_path / "thermal" / source, {f"{split}.json": coco(), "a.png": None})
    with pytest.raises(InputError, match="kept for scoring"):
        labelled_images(tmp_path, source, split)
