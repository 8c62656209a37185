"""Printing results, for people or as JSON Lines. Progress and notices go to standard error."""

import json
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.progress import track
from rich.table import Table

# No markup: file names and notes are users' text, and stay text.
_results = Console(markup=False, highlight=False, emoji=False)
_notices = Console(stderr=True, markup=False, highlight=False, emoji=False)


def print_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record, default=str, allow_nan=False), flush=True)


def say(text: str) -> None:
    _results.print(text, soft_wrap=True)


def notify(text: str) -> None:
    _notices.print(text, soft_wrap=True)


def with_progress[Item](items: Iterable[Item], description: str, total: float | None = None) -> Iterable[Item]:
    return track(items, description, total=total, console=_notices, transient=True, disable=not _notices.is_terminal)


def print_rows(rows: Sequence[Mapping[str, object]], *, as_json: bool, title: str | None = None) -> None:
    """One JSON line or one table row for each mapping."""
    if as_json:
        for row in rows:
            print_json(row)
        return
    columns = list(dict.fromkeys(key for row in rows for key in row))
    table = Table(*columns, title=title)
    for row in rows:
        table.add_row(*(_cell(row.get(column)) for column in columns))
    _results.print(table)


def print_figures(figures: Mapping[str, object], *, as_json: bool, title: str | None = None) -> None:
    """One JSON line, or a table of names and values."""
    rows = [figures] if as_json else [{"figure": name, "value": value} for name, value in figures.items()]
    print_rows(rows, as_json=as_json, title=title)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}".rstrip("0").rstrip(".")
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    return "" if value is None else str(value)
