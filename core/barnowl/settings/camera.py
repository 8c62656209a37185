"""The [camera] table."""

from barnowl.settings.section import Section


class CameraSettings(Section):
    pass
