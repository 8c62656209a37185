"""One position in the forms that search teams use, all on WGS84, and back from what they type."""

import math
import re
from dataclasses import dataclass
from functools import cache

import mgrs
from mgrs.core import MGRSError
from pyproj import Transformer

from barnowl.errors import InputError
from barnowl.geodesy import distance_and_bearing

_GRID = mgrs.MGRS()
_GRID_REFERENCE = re.compile(r"(\d{1,2})?([A-Z])([A-Z]{2})((?:\d\d){1,5})")
_ANGLE = r"(\d+(?:\.\d+)?)(?: (\d+(?:\.\d+)?))?(?: (\d+(?:\.\d+)?))?"
_SPOKEN_LETTERS = (
    "Alfa Bravo Charlie Delta Echo Foxtrot Golf Hotel India Juliett Kilo Lima Mike November Oscar Papa Quebec Romeo "
    "Sierra Tango Uniform Victor Whiskey X-ray Yankee Zulu"
)
_SPOKEN_DIGITS = "zero one two three four five six seven eight niner"
_SPOKEN = {word[0]: word for word in _SPOKEN_LETTERS.split()} | {
    str(digit): word for digit, word in enumerate(_SPOKEN_DIGITS.split())
}
_COMPASS_POINTS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


@dataclass(frozen=True, slots=True)
class _GridReference:
    zone: str
    """Empty near the poles, where the grid is polar stereographic."""
    band: str
    square: str
    easting: str
    northing: str

    @classmethod
    def of(cls, lat_deg: float, lon_deg: float) -> _GridReference:
        # The last millimetre south of the equator rounds up to a northing that the grid does not have.
        text = _GRID.toMGRS(0.0 if abs(lat_deg) < 1e-7 else lat_deg, _wrapped(lon_deg)).strip()
        return cls(text[:-13].lstrip("0"), text[-13], text[-12:-10], text[-10:-5], text[-5:])


def _wrapped(lon_deg: float) -> float:
    return lon_deg if -180 <= lon_deg < 180 else (lon_deg + 180) % 360 - 180


def usng(lat_deg: float, lon_deg: float) -> str:
    """The 1 m square that holds the point: `18S UJ 23483 06479`. On WGS84, USNG and MGRS read the same."""
    grid = _GridReference.of(lat_deg, lon_deg)
    return f"{grid.zone}{grid.band} {grid.square} {grid.easting} {grid.northing}"


def utm_zone(lat_deg: float, lon_deg: float) -> int:
    """With the exceptions for Norway and Svalbard, and 0 near the poles."""
    return int(_GridReference.of(lat_deg, lon_deg).zone or 0)


@cache
def to_grid(zone: int, northern: bool) -> Transformer:
    """From latitude and longitude to a UTM zone's easting and northing, or for zone 0 to the polar grid's."""
    if zone:
        return Transformer.from_crs(4326, (32600 if northern else 32700) + zone)
    return Transformer.from_crs(4326, 5041 if northern else 5042)


def utm(lat_deg: float, lon_deg: float) -> str:
    """`18 north 323483 E 4306479 N`. The hemisphere is spelt out, because a lone S reads as a latitude band too."""
    grid = _GridReference.of(lat_deg, lon_deg)
    hemisphere = "north" if grid.band >= "N" else "south"
    if grid.zone:
        _, _, east_m, north_m = _GRID.MGRSToUTM(f"{grid.zone:0>2}{grid.band}{grid.square}{grid.easting}{grid.northing}")
    else:
        east_m, north_m = to_grid(0, lat_deg > 0).transform(lat_deg, lon_deg)
    return f"{grid.zone or 'UPS'} {hemisphere} {math.floor(east_m)} E {math.floor(north_m)} N"


def degrees_minutes(lat_deg: float, lon_deg: float) -> str:
    """`38° 53.368' N, 77° 02.114' W`."""
    return f"{_minutes(lat_deg, 'NS')}, {_minutes(_wrapped(lon_deg), 'EW')}"


def _minutes(angle_deg: float, hemispheres: str) -> str:
    # Rounding comes before the split, so that 59.9996 minutes carry into the degrees.
    rounded = round(angle_deg * 60_000)
    degrees, thousandths = divmod(abs(rounded), 60_000)
    return f"{degrees}\N{DEGREE SIGN} {thousandths / 1000:06.3f}' {hemispheres[rounded < 0]}"


def decimal_degrees(lat_deg: float, lon_deg: float) -> str:
    return f"{lat_deg:z.6f}, {_wrapped(lon_deg):z.6f}"


def labelled(lat_deg: float, lon_deg: float) -> dict[str, str]:
    """All four forms by their labels, the ground teams' first."""
    return {
        "USNG/MGRS": usng(lat_deg, lon_deg),
        "Degrees, decimal minutes": degrees_minutes(lat_deg, lon_deg),
        "Decimal degrees": decimal_degrees(lat_deg, lon_deg),
        "UTM": utm(lat_deg, lon_deg),
    }


def from_launch(launch_lat_lon: tuple[float, float], lat_deg: float, lon_deg: float) -> str:
    """`412 m north-east of launch, bearing 047° true`."""
    distance_m, bearing_deg = distance_and_bearing(launch_lat_lon, (lat_deg, lon_deg))
    if distance_m < 1:
        return "at the launch point"
    distance = f"{distance_m:.0f} m" if distance_m < 10_000 else f"{distance_m / 1000:.1f} km"
    direction = _COMPASS_POINTS[round(bearing_deg / 45) % 8]
    return f"{distance} {direction} of launch, bearing {round(bearing_deg) % 360:03d}\N{DEGREE SIGN} true"


def radio_line(lat_deg: float, lon_deg: float, radius_m: float | None = None, age_s: float | None = None) -> str:
    """The grid reference as it is spoken, with its format, datum, error and age."""
    grid = _GridReference.of(lat_deg, lon_deg)
    zone, square, easting, northing = (
        " ".join(_SPOKEN[character] for character in group)
        for group in (grid.zone + grid.band, grid.square, grid.easting, grid.northing)
    )
    line = f"USNG, WGS84: {zone}, {square}, easting {easting}, northing {northing}."
    if radius_m is not None:
        line += f" Within {_counted(math.ceil(radius_m), 'metre')}."
    if age_s is not None:
        line += f" Fix {_spoken_age(age_s)} old."
    return line


def _spoken_age(age_s: float) -> str:
    if age_s < 60:
        return "under a minute"
    return _counted(round(age_s / 60), "minute") if age_s < 7200 else _counted(round(age_s / 3600), "hour")


def _counted(count: int, unit: str) -> str:
    return f"{count} {unit}{'' if count == 1 else 's'}"


def parse_position(text: str) -> tuple[float, float]:
    """Latitude and longitude from decimal degrees, USNG, UTM, or degrees, minutes and seconds with hemispheres."""
    plain = re.sub(r"[^\w.,;+-]+|º", " ", text.upper().replace("\N{MINUS SIGN}", "-")).strip()
    position = _parse_grid(plain) or _parse_utm(plain) or _parse_decimal(plain) or _parse_hemispheres(plain)
    if position is None:
        raise InputError(f"{text!r} is not a position; write it as 38.8895,-77.0352 or as 18S UJ 23483 06479")
    if abs(position[0]) > 90 or abs(position[1]) > 180:
        raise InputError(f"{text!r} is not on Earth; give latitude (up to 90) first, then longitude (up to 180)")
    return position


def _parse_grid(plain: str) -> tuple[float, float] | None:
    match = _GRID_REFERENCE.fullmatch(plain.replace(" ", ""))
    groups = re.findall(r"\d+", re.split(r"[A-Z]", plain)[-1])
    if not match or len({len(group) for group in groups}) > 1:
        return None
    try:
        lat_deg, lon_deg = _GRID.toLatLon(match[0].zfill(len(match[0]) + (len(match[1] or "") == 1)))
    except MGRSError:
        return None
    return lat_deg, lon_deg


def _parse_utm(plain: str) -> tuple[float, float] | None:
    match = re.fullmatch(r"(UPS|0?[1-9]|[1-5]\d|60) (NORTH|SOUTH) (\d{6,7})(?: ?E)?,? (\d{1,7})(?: ?N)?", plain)
    if not match:
        return None
    grid = to_grid(0 if match[1] == "UPS" else int(match[1]), match[2] == "NORTH")
    lat_deg, lon_deg = grid.transform(int(match[3]), int(match[4]), direction="INVERSE")
    return lat_deg, lon_deg


def _parse_decimal(plain: str) -> tuple[float, float] | None:
    match = re.fullmatch(r"([+-]?\d+\.\d+) ?[,; ] ?([+-]?\d+(?:\.\d+)?)", plain)
    match = match or re.fullmatch(r"([+-]?\d+) ?[,; ] ?([+-]?\d+\.\d+)", plain)
    match = match or re.fullmatch(r"([+-]?\d+,\d+)(?: ?; ?|,? )([+-]?\d+,\d+)", plain)
    return (float(match[1].replace(",", ".")), float(match[2].replace(",", "."))) if match else None


def _parse_hemispheres(plain: str) -> tuple[float, float] | None:
    letters = re.findall(r"[A-Z]", plain)
    parts = [part.strip(" ,;") for part in re.split(r"[A-Z]", plain)]
    angles = [match for part in parts if (match := re.fullmatch(_ANGLE, part))]
    if len(letters) != 2 or len(angles) != 2 or sum(map(bool, parts)) != 2:
        return None
    by_axis = {}
    for letter, angle in zip(letters, angles, strict=True):
        degrees, minutes, seconds = (float(number or 0) for number in angle.groups())
        if letter not in "NSEW" or max(minutes, seconds) >= 60:
            return None
        by_axis[letter in "EW"] = (degrees + minutes / 60 + seconds / 3600) * (-1 if letter in "SW" else 1)
    return (by_axis[False], by_axis[True]) if len(by_axis) == 2 else None
