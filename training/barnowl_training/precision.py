"""Training in bfloat16 where that is faster."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import keras


@contextmanager
def fastest_precision() -> Iterator[None]:
    """For building a network. bfloat16 is half as fast again where the processor has it, and far slower elsewhere.

    To export the network, copy its weights into one that was built outside this.
    """
    cpu = Path("/proc/cpuinfo")
    native = cpu.exists() and "avx512_bf16" in cpu.read_text()
    keras.mixed_precision.set_global_policy("mixed_bfloat16" if native else "float32")
    try:
        yield
    finally:
        keras.mixed_precision.set_global_policy("float32")
