"""The [recorder] table."""

from barnowl.settings.section import Section


class RecorderSettings(Section):
    pass
