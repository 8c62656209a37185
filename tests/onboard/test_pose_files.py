import contextlib
import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from barnowl.errors import InputError
from barnowl.records import GimbalAttitude
from barnowl_onboard.sources.dji import read_dji_subtitles
from barnowl_onboard.sources.pose_table import read_pose_table

CLEAN = """file,time,lat,lon,height_m,heading_deg
1.jpg,2027-01-31T21:05:09.250,48.5,-14.25,30.5,354
2.jpg,2027-01-31T21:05:10.750,48.5001,-14.25,31,355.5
"""
SUBTITLES = """1
00:00:00,000 --> 00:00:00,033
<font size="28">FrameCnt: 1, DiffTime: 33ms
2027-01-31 21:05:09.250
[focal_len: 40.00] [latitude: 48.500000] [longitude: -14.250000] [rel_alt: 30.500 abs_alt: 412.1] \
[gb_yaw: -6.0 gb_pitch: -90.0 gb_roll: 0.0] </font>

2
00:00:01,500 --> 00:00:01,533
<font size="28">FrameCnt: 46, DiffTime: 33ms
2027-01-31 21:05:10.750
[focal_len: 40.00] [latitude: 48.500100] [longitude: -14.250000] [rel_alt: 31.000 abs_alt: 412.6] \
[gb_yaw: -4.5 gb_pitch: -90.0 gb_roll: 0.0] </font>
"""
PLACES = [(0, 48.5, -14.25, 30.5), (1.5, 48.5001, -14.25, 31)]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "poses"
        path.write_bytes(text.encode())
        return path

    return save


def places(log):
    return [(round(pose.at_s, 2), pose.lat_deg, pose.lon_deg, pose.height_m) for pose in log.poses]


def times(first, second):
    return CLEAN.replace("2027-01-31T21:05:09.250", first).replace("2027-01-31T21:05:10.750", second)


@pytest.mark.parametrize("day", ["0001-01-01", "1899-12-30", "1970-01-01", "2000-01-01", "2270-01-01"])
def test_the_date_of_a_clock_that_was_never_set_is_left_out(saved, day):
    log = read_pose_table(saved(CLEAN.replace("2027-01-31", day)))
    assert (places(log), log.utc_at_zero_s) == (PLACES, None)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ",").replace(",jpg", ".jpg"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Night flight,,,,,\n\n" + CLEAN.replace("\n", "\n,,,,,\n"),
        CLEAN.replace(
            "file,time,lat,lon,height_m,heading_deg", "Image, TIME, Latitude, Longitude, Height (m), Heading"
        ),
        "\n".join(CLEAN.splitlines()[index] for index in (0, 2, 1)),
        times("31.01.2027 21:05:09.25", "31.01.2027 21:05:10.75"),
        times("1/31/2027 9:05:09.25 PM", "1/31/2027 9:05:10.75 PM"),
        times("2027:01:31 21:05:09.25", "2027-01-31T22:05:10.75+01:00"),
        times("1801429509250", "1801429510750"),
        times("46418.87857928", "46418.87859664"),
    ],
)
def test_a_table_as_people_save_it_reads_as_a_clean_one(saved, text):
    log = read_pose_table(saved(text))
    assert places(log) == PLACES
    assert [(pose.file, pose.heading_deg) for pose in log.poses] == [("1.jpg", 354), ("2.jpg", 355.5)]
    assert log.utc_at_zero_s == pytest.approx(1801429509.25, abs=0.01)


@pytest.mark.parametrize("text", [times("23:59:59.5", "00:00:01"), times("59:59.5", "00:01.0"), times("7", "8.5")])
def test_times_with_no_date_run_on_through_midnight(saved, text):
    log = read_pose_table(saved(text))
    assert (places(log), log.utc_at_zero_s) == (PLACES, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("height_m", "altitude"), "no column height_m"),
        (CLEAN.replace("heading_deg", "Latitude"), "two columns mean lat"),
        (CLEAN.replace("48.5,-14.25", "149.1,-35.3"), "swap the two"),
        (CLEAN.replace("30.5", "1230").replace(",31,", ",1231,"), "not above the sea"),
        (CLEAN.replace("30.5", "high"), "line 2: height_m is 'high'"),
        (CLEAN.replace("30.5", "30,5"), "line 2: more cells"),
        (CLEAN.replace("354", "35400"), "not in degrees"),
        (CLEAN.replace("heading_deg", "pitch"), "degrees or radians"),
        (times("01/02/2027 21:05", "01/02/2027 21:06"), "day/month or month/day"),
        (times("", "1"), "line 2: time is empty"),
        (CLEAN.splitlines()[0], "no rows"),
        ("", "no column"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_pose_table(saved(text))


def test_dji_subtitles_give_the_place_and_the_gimbal(saved):
    log = read_dji_subtitles(saved("\ufeff" + SUBTITLES.replace("\n", "\r\n")))
    assert places(log) == PLACES
    gimbal = next(sample for sample in log.telemetry() if isinstance(sample, GimbalAttitude))
    assert (gimbal.pitch_rad, gimbal.yaw_rad) == pytest.approx((-math.pi / 2, math.radians(-6)))


def test_old_dji_subtitles_put_longitude_first_and_lack_a_heading(saved):
    cue = "{0}\n00:00:0{0},000 --> 00:00:0{0},999\nHOME(-14.2,48.4) 2017.08.05 14:11:51\n"
    cue += "GPS(-14.25,{1},16) BAROMETER:30.5\n\n"
    log = read_dji_subtitles(saved(cue.format(0, 48.5) + cue.format(1, 48.5001)))
    assert (places(log)[0], log.has_heading) == (PLACES[0], False)
    assert log.headed_along_track().poses[0].heading_deg == pytest.approx(0)


@pytest.mark.parametrize(
    ("text", "read"), [(CLEAN, read_pose_table), (SUBTITLES, read_dji_subtitles)], ids=["csv", "srt"]
)
@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 12), st.text('0159e-+.,:;"/ \n\0Tx', max_size=9)), max_size=3
    )
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(saved, text, read, edits):
    for share, length, inserted in edits:
        start = int(share * len(text))
        text = text[:start] + inserted + text[start + length :]
    with contextlib.suppress(InputError):
        times_s = [sample.at_s for sample in read(saved(text)).telemetry()]
        assert all(map(math.isfinite, times_s))
        assert times_s == sorted(times_s)
