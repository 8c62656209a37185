"""The [microphone] table."""

from barnowl.settings.section import Section


class MicrophoneSettings(Section):
    pass
