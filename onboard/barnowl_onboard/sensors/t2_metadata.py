"""The four rows of metadata under a T2's image, and the temperatures that they give to its counts.

No vendor specification is public. The offsets and equations are those on which the open drivers agree.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from barnowl.camera import T2_IMAGE_PX
from barnowl.records import Floats

WIDTH_PX, HEIGHT_PX = T2_IMAGE_PX
METADATA_WORDS = 1024
MAX_COUNT = 0x3FFF
KELVIN = 273.15

FOCAL_PLANE_WORD, SHUTTER_COUNT_WORD, SHUTTER_WORD, CURVE_WORD, FIRMWARE_WORD, TRIM_WORD = 1, 256, 257, 259, 280, 559
# In the range that ends at 120 C, the shutter stands this far below the count that the metadata gives it.
_LOW_RANGE_OFFSET = 170
_V1_SHUTTER_WORDS = range(2300, 3450)
_PLAUSIBLE_C = (-60.0, 120.0)

Counts = NDArray[np.uint16]
Generation = Literal["v1", "v2"]


def focal_plane_c(words: Counts) -> float:
    return 20 - (int(words[FOCAL_PLANE_WORD]) - 8617) / 37.682


def tell_generation(image: Counts, words: Counts) -> Generation:
    """Neither USB id nor name separates them. Neighbouring pixels differ by about 230 counts on a V2 and by a few on
    a V1; over ground rough enough to leave a doubt, the way that the shutter's temperature is written decides."""
    roughness = np.median(np.abs(np.diff(image.astype(np.int32), axis=1)))
    return "v2" if roughness > (100 if int(words[SHUTTER_WORD]) in _V1_SHUTTER_WORDS else 20) else "v1"


@dataclass(frozen=True)
class Metadata:
    """The camera's own emissivity, air and distance are left unread: one unit shipped with an emissivity of 0.02."""

    focal_plane_c: float
    shutter_c: float
    shutter_count: int
    curve: tuple[float, float]
    """`a` and `b`: a body at T degrees C gives the signal a T^2 + b T."""
    signal_per_count: float
    firmware: str

    def counts(self, apparent_c: Floats) -> Floats:
        a, b = self.curve
        signal = (a * apparent_c + b) * apparent_c - (a * self.shutter_c + b) * self.shutter_c
        return self.shutter_count + signal / self.signal_per_count

    def apparent_c(self, counts: Counts) -> Floats:
        """Black-body temperatures of corrected counts, and NaN for what is colder than the curve covers."""
        a, b = self.curve
        signal = (a * self.shutter_c + b) * self.shutter_c + self.signal_per_count * (
            counts - float(self.shutter_count)
        )
        square = signal / a + (b / (2 * a)) ** 2
        return np.sqrt(np.where(square < 0, np.nan, square)) - b / (2 * a)


def parse_metadata(words: Counts, generation: Generation) -> Metadata | None:
    """None if the words make no sense. Detection works by contrast, and goes on without them."""
    if words.shape != (METADATA_WORDS,):
        return None
    a, b, ka, kb, kc = np.frombuffer(words[CURVE_WORD : CURVE_WORD + 10].tobytes(), "<f4").tolist()
    shutter = int(words[SHUTTER_WORD])
    if generation == "v1":
        shutter_c = shutter / 10 - KELVIN
    else:
        trim_c = int.from_bytes([int(words[TRIM_WORD]) >> 8], signed=True) / 10
        shutter_c = 0.0625 * (shutter if shutter <= 2048 else shutter - 4095) + trim_c
    plane_c = focal_plane_c(words)
    gain = (ka * plane_c + kb) * plane_c + kc
    count = int(words[SHUTTER_COUNT_WORD])
    coldest_c, hottest_c = _PLAUSIBLE_C
    plausible = all(coldest_c < value < hottest_c for value in (plane_c, shutter_c)) and 0 < count <= MAX_COUNT
    if not (plausible and all(1e-4 < value < 1e4 for value in (a, b, gain))):
        return None
    text = words[FIRMWARE_WORD : FIRMWARE_WORD + 8].tobytes().partition(b"\0")[0].decode("ascii", "ignore")
    return Metadata(plane_c, shutter_c, count - _LOW_RANGE_OFFSET, (a, b), gain, text if text.isprintable() else "")


def surface_c(apparent_c: Floats, *, air_c: float, humidity: float, distance_m: float, emissivity: float) -> Floats:
    """What the vendor's app shows: the apparent temperature less the air's glow and the surroundings' reflection,
    which is taken to be at the air's temperature. `humidity` runs from 0 to 1."""
    water = math.sqrt(humidity * math.exp(1.5587 + 0.06939 * air_c - 2.7816e-4 * air_c**2 + 6.8455e-7 * air_c**3))
    path = math.sqrt(distance_m)
    transmission = 1.9 * math.exp(-path * (0.006569 - 0.002276 * water))
    transmission -= 0.9 * math.exp(-path * (0.01262 - 0.00667 * water))
    own_share = emissivity * transmission
    power = ((apparent_c + KELVIN) ** 4 - (1 - own_share) * (air_c + KELVIN) ** 4) / own_share
    object_c = np.where(power < 0, np.nan, power) ** 0.25 - KELVIN
    return object_c + (0.85 * min(distance_m, 20) - 1.125) * (object_c - air_c) / 100
