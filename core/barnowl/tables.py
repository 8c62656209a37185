"""CSV files as people save them: any common delimiter, title rows, decimal commas, headers in any case."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from barnowl.errors import InputError

MAX_TEXT_BYTES = 200_000_000
_HEADER_WITHIN_LINES = 50
_DELIMITERS = ",;\t|"


@dataclass(frozen=True, slots=True)
class Row:
    """One line's cells, by our name for each column."""

    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """Empty if the cell is, or if an optional column is absent."""
        return self.cells.get(column, "")

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {cause}")

    def number(self, column: str) -> float | None:
        """None if the cell is empty or says that there is no value. A comma is a decimal comma."""
        text = self[column]
        if text.casefold() in {"", "na", "n/a", "#n/a", "null", "none", "-"}:
            return None
        try:
            value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise self.error(f"{column} is {text!r}; write a plain number, such as 12.5") from None
        return value if math.isfinite(value) else None


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES // 10**6} MB for a text file; split it")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: this is not UTF-8 text; save it as UTF-8 (in Excel, CSV UTF-8)") from error


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), aliases: Mapping[str, str] | None = None
) -> list[Row]:
    """The rows under the header that holds every `required` column. `aliases` maps other spellings to our names."""
    text = read_text(path)
    names = {_plain(name): name for name in (*required, *optional)}
    names |= {_plain(alias): name for alias, name in (aliases or {}).items()}
    try:
        header_line, delimiter, columns = _find_header(path, text, names, required)
        return _rows(path, text, header_line, delimiter, columns)
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file ({error}); save it as CSV UTF-8") from error


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def _find_header(
    path: Path, text: str, names: Mapping[str, str], required: Sequence[str]
) -> tuple[int, str, list[str | None]]:
    candidates = [
        (number, delimiter, [names.get(_plain(cell)) for cell in next(csv.reader([line], delimiter=delimiter), [])])
        for number, line in enumerate(text.split("\n", _HEADER_WITHIN_LINES)[:_HEADER_WITHIN_LINES])
        for delimiter in _DELIMITERS
    ]
    number, delimiter, columns = max(candidates, key=lambda candidate: len(set(candidate[2]) - {None}))
    if missing := [name for name in required if name not in columns]:
        raise InputError(f"{path}: no column {', '.join(missing)}; the header needs {', '.join(required)}")
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"{path}, line {number + 1}: two columns mean {repeated[0]}; remove or rename one")
    return number, delimiter, columns


def _rows(path: Path, text: str, header_line: int, delimiter: str, columns: Sequence[str | None]) -> list[Row]:
    body = text.split("\n", header_line + 1)[header_line + 1 :]
    reader = csv.reader(io.StringIO("".join(body)), delimiter=delimiter, skipinitialspace=True)
    rows = []
    for cells in reader:
        named = {name: cell.strip() for name, cell in zip(columns, cells, strict=False) if name}
        row = Row(path, header_line + 1 + reader.line_num, named)
        if any(cell.strip() for cell in cells[len(columns) :]):
            raise row.error(f"more cells than the header's {len(columns)}; put quotes round cells with {delimiter!r}")
        if any(named.values()) and not cells[0].startswith("#"):
            rows.append(row)
    return rows
