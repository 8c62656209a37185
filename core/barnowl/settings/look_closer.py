"""The [look_closer] table."""

from barnowl.settings.section import Section


class LookCloserSettings(Section):
    pass
