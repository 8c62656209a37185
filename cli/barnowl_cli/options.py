"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

Json = Annotated[bool, Parameter(name="--json", help="Print JSON Lines, and nothing else, on standard output.")]
Headless = Annotated[bool, Parameter(help="Run as fast as possible, open no browser, and exit at the end.")]
Config = Annotated[Path | None, Parameter(help="A settings file (TOML).")]
Data = Annotated[Path, Parameter(name="--data", env_var="BARNOWL_DATA", help="The data folder.")]
