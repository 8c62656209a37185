"""Labelled sound recordings: a folder with a `manifest.csv`, or a folder for each class."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from barnowl.audio_files import read_sound
from barnowl.errors import InputError
from barnowl.records import Sound
from barnowl.tables import Row, read_table

SPLITS = ("train", "val", "test")
ROLES = ("human", "whistle", "negative", "ego_noise", "in_flight_mix", "aircraft", "vessel")
NEVER_TRAIN = frozenset({"deeply", "in_flight_mix"})
"""A source whose licence allows no derivatives, and a role that is kept for checking."""
SOUND_SUFFIXES = frozenset({".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".m4a", ".aac"})
_SPLIT_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_CALL_PREFIXES = ("help_", "scream", "shout_", "word_screamed", "cry_adult")
_HELD_OUT_SHARE = 0.15


@dataclass(frozen=True, slots=True)
class Clip:
    path: Path
    source: str
    label: str
    role: str
    """Empty where the data set gives none."""
    group: str
    """The speaker, flight or original recording. No group is in two splits."""
    split: str
    licence: str = ""

    @property
    def is_call(self) -> bool:
        """A call for help, and not a cough, a laugh or plain speech."""
        return self.role == "human" and self.label.startswith(_CALL_PREFIXES)

    @property
    def may_train(self) -> bool:
        return NEVER_TRAIN.isdisjoint((self.source.casefold(), self.role))

    def read(self) -> Sound:
        return read_sound(self.path)


def read_clips(
    data: Path,
    *,
    split: str | None = None,
    roles: Collection[str] | None = None,
    labels: Collection[str] | None = None,
) -> list[Clip]:
    """The clips in `data`, or in its `audio` folder. Those that may not be trained on are never in `train`:
    whatever the manifest says, their split is "unused"."""
    clips = [
        clip if clip.may_train or clip.split != "train" else replace(clip, split="unused") for clip in _all_clips(data)
    ]
    return [
        clip
        for clip in clips
        if split in (None, clip.split)
        and (roles is None or clip.role in roles)
        and (labels is None or clip.label in labels)
    ]


def _all_clips(data: Path) -> list[Clip]:
    if not data.is_dir():
        raise InputError(f"{data}: no such folder; give the folder that holds manifest.csv, or a folder for each class")
    for manifest in (data / "manifest.csv", data / "audio" / "manifest.csv"):
        if manifest.is_file():
            return _split_the_rest(_manifest_clips(manifest))
    return _split_the_rest(_folder_clips(data))


def _manifest_clips(manifest: Path) -> list[Clip]:
    clips = []
    split_of: dict[str | Path, str] = {}
    for row in read_table(manifest, ("path", "label"), ("source", "role", "group", "split", "licence")):
        clip = _row_clip(row)
        for key in (clip.group, clip.path):
            if split_of.setdefault(key, clip.split) != clip.split:
                raise row.error(f"{key} is in two splits, which would leak; give all its rows the same split")
        clips.append(clip)
    return list({clip.path: clip for clip in clips}.values())


def _row_clip(row: Row) -> Clip:
    name = row["path"].replace("\\", "/")
    path = row.path.parent / name
    if not path.is_file():
        raise row.error(f"no file {name!r}; paths are relative to the manifest's folder")
    if not row["label"]:
        raise row.error("the label is empty; fill it in or delete the row")
    split = _SPLIT_SPELLINGS.get(row["split"].casefold(), row["split"].casefold())
    if split not in ("", *SPLITS):
        raise row.error(f"split is {row['split']!r}; write train, val or test, or leave it empty")
    if row["role"].casefold() not in ("", *ROLES):
        raise row.error(f"role is {row['role']!r}; write one of {', '.join(ROLES)}, or leave it empty")
    return Clip(
        path,
        row["source"],
        row["label"].casefold(),
        row["role"].casefold(),
        row["group"] or name,
        split,
        row["licence"],
    )


def _folder_clips(root: Path) -> list[Clip]:
    """`label/file`, or `label/recording/file` for pieces of one recording."""
    clips = []
    for path in sorted(root.glob("*/**/*")):
        parts = path.relative_to(root).parts
        if path.suffix.lower() in SOUND_SUFFIXES and not any(part.startswith((".", "__MACOSX")) for part in parts):
            source = next((part for part in parts if part.casefold() in NEVER_TRAIN), "")
            clips.append(Clip(path, source, parts[0].casefold(), "", "/".join(parts[:2]), ""))
    if not clips:
        raise InputError(
            f"{root}: no manifest.csv and no sound files; make a folder for each class, with its recordings"
        )
    return clips


def _split_the_rest(clips: list[Clip]) -> list[Clip]:
    """Give a split to each group that has none: the same one every time, and some of each label to each split."""
    groups_of: defaultdict[str, list[str]] = defaultdict(list)
    for group, label in {clip.group: clip.label for clip in clips if not clip.split}.items():
        groups_of[label].append(group)
    split_of = {}
    for groups in groups_of.values():
        held_out = max(1, round(_HELD_OUT_SHARE * len(groups))) if len(groups) >= len(SPLITS) else 0
        for rank, group in enumerate(sorted(groups, key=lambda name: sha256(name.encode()).digest())):
            split_of[group] = "test" if rank < held_out else "val" if rank < 2 * held_out else "train"
    return [clip if clip.split else replace(clip, split=split_of[clip.group]) for clip in clips]
