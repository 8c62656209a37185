"""The [link] table."""

from barnowl.settings.section import Section


class LinkSettings(Section):
    pass
