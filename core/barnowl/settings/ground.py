"""The [ground] table."""

from barnowl.settings.section import Section


class GroundSettings(Section):
    pass
