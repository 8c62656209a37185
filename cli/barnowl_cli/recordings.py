"""What the commands that go through a list of sound files share."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from barnowl.errors import InputError
from barnowl_cli.output import notify, with_progress

if TYPE_CHECKING:
    from barnowl.records import Sound


def for_each_file(files: Sequence[Path], work: Callable[[Path], None]) -> None:
    """A bad file does not stop the rest, but it does fail the command."""
    faults = []
    for path in files:
        try:
            work(path)
        except InputError as error:
            faults.append(str(error))
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            faults.append(f"{error.filename or path}: {error.strerror}; check the path")
    for fault in faults[:-1]:
        notify(f"barnowl: {fault}")
    if faults:
        raise InputError(faults[-1])


def sound_with_progress(path: Path) -> Iterable[Sound]:
    from barnowl.audio_files import duration_s, stream_sound

    block_s = 10
    return with_progress(stream_sound(path, block_s), path.name, total=duration_s(path) / block_s)


def save_picture(folder: Path, recording: Path, png: bytes) -> None:
    """Under the recording's name, numbered if that is taken: nothing is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{recording.stem}{f'-{number}' if number > 1 else ''}.png" for number in count(1))
    path = next(folder / name for name in names if not (folder / name).exists())
    path.write_bytes(png)
    notify(f"Saved {path}")
