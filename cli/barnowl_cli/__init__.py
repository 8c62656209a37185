"""The commands. Each is thin, and imports its parts only when it is called."""
