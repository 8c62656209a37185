"""Which recordings each task takes, and what it calls them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from barnowl.datasets.audio import SPLITS, Clip, read_clips
from barnowl.errors import InputError
from barnowl.records import Sound
from barnowl_onboard.classify.classifier import BACKGROUND, DRONE, HELICOPTER
from barnowl_sim.levels import noise_rms

Task = Callable[[Clip], str | None]
"""A clip's label, or None to leave it out. A clip with no role, as from a user's folders, keeps its own."""

_PEOPLE_AT_A_LAUNCH_POINT = ("children_playing", "speech_calm", "shout_angry")


@dataclass(frozen=True)
class Recording:
    clip: Clip
    label: str

    @property
    def is_own_drone(self) -> bool:
        """Rotors from close by. They are trained on and mixed in, but too easy to be scored."""
        return self.clip.role == "ego_noise"

    @cached_property
    def sound(self) -> Sound:
        sound = self.clip.read()
        # A whole flight begins and ends with the rotors still.
        return sound[len(sound) // 4 : -len(sound) // 4] if self.is_own_drone else sound

    @cached_property
    def rms(self) -> float:
        return noise_rms(self.sound) + 1e-9


def aircraft(clip: Clip) -> str | None:
    if clip.role == "negative" or clip.label in _PEOPLE_AT_A_LAUNCH_POINT:
        return BACKGROUND
    return {"aircraft": clip.label, "ego_noise": DRONE}.get(clip.role)


def helicopter_or_not(clip: Clip) -> str | None:
    return aircraft(clip) and (HELICOPTER if clip.label == HELICOPTER else BACKGROUND)


def papers_three(clip: Clip) -> str | None:
    return clip.label if clip.label in (DRONE, "car_horn", "children_playing") else None


def vessels(clip: Clip) -> str | None:
    return clip.label if clip.role == "vessel" else None


def read_recordings(data: Path, task: Task) -> list[Recording]:
    labelled = ((clip, task(clip) if clip.role else clip.label) for clip in read_clips(data) if clip.may_train)
    recordings = [Recording(clip, label) for clip, label in labelled if label]
    if len(labels := labels_of(recordings)) < 2:
        found = f"only {labels[0]}" if labels else "no class"
        raise InputError(f"{data}: holds {found} for this model; give a folder for each of two classes or more")
    return recordings


def labels_of(recordings: Iterable[Recording]) -> list[str]:
    return sorted({recording.label for recording in recordings})


def in_split(recordings: Iterable[Recording], *splits: str) -> list[Recording]:
    return [recording for recording in recordings if recording.clip.split in splits]


def require_every_class(data: Path, recordings: Sequence[Recording], splits: Sequence[str] = SPLITS) -> None:
    for split in splits:
        if lacking := sorted({*labels_of(recordings)} - {*labels_of(in_split(recordings, split))}):
            raise InputError(
                f"{data}: no recording of {', '.join(lacking)} is in the {split} split; "
                "each class needs three separate recordings or more"
            )
