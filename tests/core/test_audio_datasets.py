from collections import Counter

import pytest

from barnowl.datasets.audio import read_clips
from barnowl.errors import InputError

CLEAN = "path,label,role,group,split\nvoices/a.wav,help_call,human,ann,train\nb.wav,dog,negative,farm,val\n"


def clips_of(folder, manifest):
    (folder / "voices").mkdir(exist_ok=True)
    for name in ("voices/a.wav", "b.wav"):
        (folder / name).touch()
    (folder / "manifest.csv").write_bytes(manifest.encode())
    return read_clips(folder)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace(",", ";"),
        "Our recordings,,,,\n,,,,\n" + CLEAN + ",,,,\n",
        CLEAN.replace("path,label", "Path, Label").replace("train", "Training").replace("human", "Human "),
        CLEAN.replace("/", "\\"),
        CLEAN + CLEAN.splitlines()[1],
    ],
)
def test_a_manifest_from_a_spreadsheet_reads_as_the_clean_one(tmp_path, saved):
    clips = clips_of(tmp_path, saved)
    assert clips == clips_of(tmp_path, CLEAN)
    assert [(clip.path.name, clip.split, clip.is_call) for clip in clips] == [
        ("a.wav", "train", True),
        ("b.wav", "val", False),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("farm", "ann", "line 3: ann is in two splits"),
        ("b.wav", "c.wav", "line 3: no file 'c.wav'"),
        ("val\n", "vall\n", "line 3: split is 'vall'"),
        ("dog", "", "line 3: the label is empty"),
        ("negative", "negativ", "line 3: role is 'negativ'"),
    ],
)
def test_a_mistake_in_a_manifest_names_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        clips_of(tmp_path, CLEAN.replace(old, new))


def test_what_may_not_be_trained_on_is_never_in_train(tmp_path):
    manifest = "path,label,source,role,split\nvoices/a.wav,scream,Deeply,human,train\nb.wav,x,y,in_flight_mix,train\n"
    assert [clip.split for clip in clips_of(tmp_path, manifest)] == ["unused", "unused"]


def test_folders_of_classes_are_split_by_recording(tmp_path):
    for label in ("dog", "cat"):
        for recording in range(20):
            (tmp_path / label / str(recording)).mkdir(parents=True)
            for name in ("1.wav", "2.WAV", "._1.wav", "notes.txt"):
                (tmp_path / label / str(recording) / name).touch()
    clips = read_clips(tmp_path, labels=["dog"])
    assert Counter(clip.split for clip in clips) == {"train": 28, "val": 6, "test": 6}
    assert len({(clip.group, clip.split) for clip in clips}) == 20
