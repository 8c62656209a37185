"""One validated settings file, with working defaults. docs/settings.md lists every key."""

from pathlib import Path

from barnowl.settings.autopilot import AutopilotSettings
from barnowl.settings.camera import CameraSettings
from barnowl.settings.ground import GroundSettings
from barnowl.settings.link import LinkSettings
from barnowl.settings.look_closer import LookCloserSettings
from barnowl.settings.microphone import MicrophoneSettings
from barnowl.settings.optics import LensSettings, MountSettings
from barnowl.settings.payload import GeolocationSettings, ModelSettings
from barnowl.settings.recorder import RecorderSettings
from barnowl.settings.section import read_toml
from barnowl.settings.versioned import Versioned
from barnowl.wire import Name

SETTINGS_VERSION = 1


class Settings(Versioned):
    readable_version = SETTINGS_VERSION
    version: int = SETTINGS_VERSION
    """The format of this file."""
    aircraft: Name = "owl"
    """This aircraft's name on the map: up to 32 letters, digits, hyphens and underscores."""
    raise_doubtful: bool = False
    """Also raise what both the detector and fusion doubt: a few more people, and far more to dismiss."""
    lens: LensSettings = LensSettings()
    mount: MountSettings = MountSettings()
    geolocation: GeolocationSettings = GeolocationSettings()
    models: ModelSettings = ModelSettings()
    camera: CameraSettings = CameraSettings()
    microphone: MicrophoneSettings = MicrophoneSettings()
    autopilot: AutopilotSettings = AutopilotSettings()
    link: LinkSettings = LinkSettings()
    recorder: RecorderSettings = RecorderSettings()
    look_closer: LookCloserSettings = LookCloserSettings()
    ground: GroundSettings = GroundSettings()


def load_settings(path: Path | None) -> Settings:
    return Settings() if path is None else read_toml(path, Settings)
