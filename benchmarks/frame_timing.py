"""The one clock that both the detector and its peer are timed by."""

import itertools
import statistics
import time
from collections.abc import Callable

SIZES_PX = ((256, 192), (640, 512))
_WARM_UP_CALLS = 3
_MEASURED_S = 0.5


def cpu_ms(run: Callable[[], object]) -> float:
    """The median CPU time of a call, over all the process's threads."""
    for _ in range(_WARM_UP_CALLS):
        run()
    times_s = [time.process_time()]
    while times_s[-1] - times_s[0] < _MEASURED_S:
        run()
        times_s.append(time.process_time())
    return 1000 * statistics.median(end - start for start, end in itertools.pairwise(times_s))
