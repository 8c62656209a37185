"""What a browser or another tool may send."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Who = Annotated[str, Field(min_length=1, max_length=40)]
Remark = Annotated[str, Field(max_length=2000)]


class Signed(BaseModel):
    """Every change carries the name that the log gives for it."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    who: Who
