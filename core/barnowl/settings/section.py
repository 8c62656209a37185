"""The base of every table in a file that users type, and the reading of such a file."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from barnowl.errors import InputError
from barnowl.tables import read_text


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


UserPath = Annotated[Path, AfterValidator(_beside_the_file)]
"""A relative path starts at the file that holds it, wherever the command is run."""


class Section(BaseModel):
    """Each field's docstring is its help."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_misread_keys(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"there is no setting {key!r}; did you mean {cls._nearest_name(key)}?")
            kind = cls.model_fields[key].annotation
            if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
                raise ValueError(f"{key} is not a switch, so it cannot be {str(value).lower()}; give it a value")
        return values

    @classmethod
    def _nearest_name(cls, key: str) -> str:
        names = {name: repr(name) for name in cls.model_fields}
        for table, field in cls.model_fields.items():
            for name in getattr(field.annotation, "model_fields", ()):
                names.setdefault(name, f"{name!r} under [{table}]")
        return names[difflib.get_close_matches(key.lower(), names, n=1, cutoff=0)[0]]


def read_toml[Root: Section](path: Path, root: type[Root]) -> Root:
    try:
        values = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        advice = "write key = value, with text in straight quotes ('C:\\path') and numbers with a decimal point"
        raise InputError(f"{path}: {error}; {advice}") from error
    return validate(values, root, str(path), folder=path.parent)


def validate[Root: Section](values: dict[str, Any], root: type[Root], source: str, folder: Path = Path()) -> Root:
    """`source` names, in an error, where the values came from."""
    try:
        return root.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        where = key if isinstance(fault["input"], dict) else f"{key} = {fault['input']!r}"
        cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(": ".join(filter(None, [source, where, cause]))) from error
