"""CPU time by stage, for `barnowl bench`. Nothing that the payload decides depends on it."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self) -> None:
        self.cpu_s: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start_s = time.thread_time()
        yield
        self.cpu_s[stage] += time.thread_time() - start_s
