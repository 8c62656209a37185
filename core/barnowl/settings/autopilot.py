"""The [autopilot] table."""

from barnowl.settings.section import Section


class AutopilotSettings(Section):
    pass
