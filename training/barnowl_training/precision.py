"""Training in bfloat16 where that is faster."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import keras


@cache
def fastest_number_type() -> str:
    """bfloat16 is half as fast again where the processor has it, and far slower elsewhere."""
    cpu = Path("/proc/cpuinfo")
    return "bfloat16" if cpu.exists() and "avx512_bf16" in cpu.read_text() else "float32"


@contextmanager
def fastest_precision() -> Iterator[None]:
    """For building a network. To export it, copy its weights into one that was built outside this."""
    keras.mixed_precision.set_global_policy("mixed_bfloat16" if fastest_number_type() == "bfloat16" else "float32")
    try:
        yield
    finally:
        keras.mixed_precision.set_global_policy("float32")
