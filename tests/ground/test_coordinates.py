"""Positions as teams read and type them, against a worked example and against PROJ."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pyproj import Transformer

from barnowl.errors import InputError
from barnowl.geodesy import LocalFrame, distance_and_bearing
from barnowl_ground import coordinates
from barnowl_ground.grid_lines import grid_lines

MONUMENT = 38.889467, -77.035239


def test_the_worked_example_in_four_forms():
    assert list(coordinates.labelled(*MONUMENT).values()) == [
        "18S UJ 23483 06479",
        "38° 53.368' N, 77° 02.114' W",
        "38.889467, -77.035239",
        "18 north 323483 E 4306479 N",
    ]


@pytest.mark.parametrize(
    ("lat", "lon", "start"),
    [
        (45, 5.999999, "31T"),
        (45, 6, "32T"),
        (45, -0.000001, "30T"),
        (0, 10, "32N"),
        (-0.00001, 10, "32M"),
        (-1e-9, 10, "32N"),
        (39.99999, -77, "18S"),
        (40, -77, "18T"),
        (-33.86, 151.21, "56H"),
        (-54.8, -68.3, "19F"),
        (-16.8, 179.99999, "60K"),
        (-16.8, 180, "1K"),
        (-16.8, -180, "1K"),
        (60.39, 5.32, "32V"),  # Norway's wider zone
        (60.39, 2.9, "31V"),
        (78.22, 15.63, "33X"),  # Svalbard has no even zones
        (78.22, 8.9, "31X"),
        (83.9, -30, "26X"),
        (-79.9, 166, "58C"),
    ],
)
def test_zone_edges_and_every_hemisphere_agree_with_proj(lat, lon, start):
    grid_zone, _, easting, northing = coordinates.usng(lat, lon).split()
    assert grid_zone == start
    zone, north = int(start[:-1]), start[-1] >= "N"
    east_m, north_m = Transformer.from_crs(4326, (32600 if north else 32700) + zone).transform(lat, lon)
    east_m, north_m = math.floor(east_m + 1e-3), math.floor(north_m + 1e-3)
    assert coordinates.utm(lat, lon) == f"{zone} {'north' if north else 'south'} {east_m} E {north_m} N"
    assert (easting, northing) == (f"{east_m % 100_000:05d}", f"{north_m % 100_000:05d}")


def test_the_poles_use_their_own_grid():
    assert coordinates.usng(90, 0) == "Z AH 00000 00000"
    assert coordinates.utm(-90, 0) == "UPS south 2000000 E 2000000 N"


def test_minutes_carry_and_zero_has_no_sign():
    assert coordinates.degrees_minutes(9.9999999, -0.0000001) == "10° 00.000' N, 0° 00.000' E"
    assert coordinates.degrees_minutes(-0.5, -0.5) == "0° 30.000' S, 0° 30.000' W"
    assert coordinates.decimal_degrees(-1e-9, 181) == "0.000000, -179.000000"


@given(st.floats(-90, 90), st.floats(-180, 180))
@example(84.0, 0.0)
@example(-80.0, 0.0)
@example(64.0, 3.0)
def test_what_is_shown_can_be_typed_back(lat, lon):
    for label, text in coordinates.labelled(lat, lon).items():
        assert distance_and_bearing((lat, lon), coordinates.parse_position(text))[0] < 1.5, label


@pytest.mark.parametrize(
    "text",
    [
        "38.889467 -77.035239",
        "38,889467; -77,035239",
        "38.889467,\N{MINUS SIGN}77.035239",
        "38 53.368 N, 77 2.114 W",
        "N38°53'22.1\" W77°2'6.9\"",
        "77.035239W 38.889467N",
        "18suj2348306479",
        "18 north 323483 4306479",
    ],
)
def test_positions_as_people_type_them(text):
    assert distance_and_bearing(MONUMENT, coordinates.parse_position(text))[0] < 1.5


@pytest.mark.parametrize(
    "text", ["", "38,77", "151.2,-33.9", "38 61 N 77 2 W", "38 N 77 S", "18S UJ 234 06479", "61 north 323483 4306479"]
)
def test_what_is_wrong_or_ambiguous_is_refused(text):
    with pytest.raises(InputError):
        coordinates.parse_position(text)


def test_the_radio_line_has_format_datum_error_and_age():
    assert coordinates.radio_line(*MONUMENT, radius_m=4.2, age_s=130) == (
        "USNG, WGS84: one eight Sierra, Uniform Juliett, easting two three four eight three, "
        "northing zero six four seven niner. Within 5 metres. Fix 2 minutes old."
    )
    assert coordinates.radio_line(*MONUMENT, age_s=126_000).endswith("Fix 35 hours old.")


def test_bearing_and_distance_from_launch():
    place = LocalFrame(*MONUMENT).to_degrees(-300, 400)
    assert coordinates.from_launch(MONUMENT, *place) == "500 m north-west of launch, bearing 323° true"


@pytest.mark.parametrize(("lat", "lon"), [MONUMENT, (-33.86, 151.21)])
def test_grid_lines_lie_where_their_labels_say(lat, lon):
    lines = grid_lines(((lat - 0.004, lon - 0.005), (lat + 0.004, lon + 0.005)))
    assert {line.label[-1] for line in lines} == {"E", "N"}
    for line in lines:
        _, _, easting, northing = coordinates.usng(*line.lat_lon[2]).split()
        assert abs(int(easting if line.label[-1] == "E" else northing) - int(line.label[:5])) % 99_999 <= 1
    assert grid_lines(((-60, -170), (60, 170))) == []
