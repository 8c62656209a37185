"""The base of a file that users keep from one release to the next."""

from typing import Any, ClassVar

from pydantic import model_validator

from barnowl.settings.section import Section


class Versioned(Section):
    readable_version: ClassVar[int]
    version: int
    """The format of this file."""

    @model_validator(mode="before")
    @classmethod
    def _known_version(cls, values: Any) -> Any:
        """It runs first, so that a later release's keys are not taken for misspellings."""
        known = cls.readable_version
        if isinstance(values, dict) and values.get("version", known) not in (known, str(known)):
            raise ValueError(f"version = {values['version']!r}: this release reads version {known}; upgrade Barnowl")
        return values
