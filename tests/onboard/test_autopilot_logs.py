import datetime
import random
import tracemalloc

import numpy as np
import pytest

from barnowl.errors import InputError
from barnowl.mavlink.tlog import tlog_record
from barnowl.records import Attitude, Position, VehicleStatus
from barnowl_onboard.autopilot.logs import read_telemetry
from barnowl_sim.vehicle import Copter
from tests.onboard.copter_rig import flying


def of_kind(records, kind):
    return [record for record in records if isinstance(record, kind)]


def in_order(records):
    return bool(np.all(np.diff([record.at_s for record in records]) >= 0))


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "seconds", "positions", "highest_m", "place", "date"),
    [
        ("tlog/copter41-auto-30m.tlog", 479, 464, 31, (-15.84, -47.93), "2021-12-05"),
        ("tlog/copter41-clock-jumps.tlog", 1152, 511, 25, (-15.84, -47.93), "2021-12-05"),
        ("tlog/copter-2015-radio.tlog", 1052, 1158, 13, (-35.36, 149.17), "2015-07-05"),
        ("tlog/copter-2013-100m.tlog", 511, 974, 101, None, "2013-10-13"),
        ("sitl/survey-30m.tlog", 289, 2889, 30, (-35.36, 149.16), None),
        ("sitl/protocol.tlog", 139, 205, 30, (-35.36, 149.16), None),
        ("dataflash/copter33-log171.bin", 243, 897, 10, (-35.36, 149.17), "2015-11-21"),
        ("dataflash/copter411-ground.bin", 28, 78, 0, (-15.84, -47.93), "2021-12-08"),
    ],
)
def test_every_real_log_replays(data, name, seconds, positions, highest_m, place, date):
    records = list(read_telemetry(data / "flight" / name))
    track, statuses = of_kind(records, Position), of_kind(records, VehicleStatus)
    assert in_order(records)
    assert records[-1].at_s == pytest.approx(seconds, abs=2)
    assert len(track) == positions
    assert round(max(position.height_above_home_m for position in track)) == highest_m
    places = np.array([(position.lat_deg, position.lon_deg) for position in track])
    assert np.abs(places - (place or places[0])).max() < 0.01
    assert all(abs(p.terrain_agl_m - p.height_above_home_m) < 6 for p in track if p.terrain_agl_m is not None)
    assert all(abs(attitude.yaw_rad) <= 3.1416 for attitude in of_kind(records, Attitude))
    assert not statuses[0].airborne
    assert any(status.airborne for status in statuses) == (highest_m > 0)
    assert date in (None, str(datetime.datetime.fromtimestamp(statuses[-1].utc_s, datetime.UTC).date()))


@pytest.mark.data
def test_a_log_with_no_fix_says_so_and_places_nothing(data):
    records = list(read_telemetry(data / "flight/tlog/copter-no-gps-fix.tlog"))
    assert not of_kind(records, Position)
    assert of_kind(records, VehicleStatus)[-1].position_fault == "no GPS fix"


@pytest.mark.data
def test_the_rangefinder_agrees_with_the_terrain_however_the_real_firmware_leans(data):
    track = of_kind(read_telemetry(data / "flight/sitl/survey-30m.tlog"), Position)
    excess_m = [p.rangefinder_agl_m - p.terrain_agl_m for p in track if 27 < p.at_s < 200]
    assert np.ptp(excess_m) < 0.6


@pytest.mark.data
def test_dataflash_attitudes_match_pymavlinks(data):
    from pymavlink import DFReader

    path = data / "flight/dataflash/copter411-ground.bin"
    with DFReader.DFReader_binary(str(path)) as log:
        expected = [(att.Roll, att.Pitch, att.Yaw) for att in iter(lambda: log.recv_match(type="ATT"), None)]
    ours = [(att.roll_rad, att.pitch_rad, att.yaw_rad % (2 * np.pi)) for att in of_kind(read_telemetry(path), Attitude)]
    assert np.degrees(ours) == pytest.approx(np.array(expected))


@pytest.mark.data
@pytest.mark.parametrize("name", ["dataflash/copter411-ground.bin", "tlog/copter41-auto-30m.tlog"])
def test_a_damaged_and_cut_log_gives_most_of_itself_quietly(data, name, tmp_path, capfd):
    whole = data / "flight" / name
    damaged, rng = bytearray(whole.read_bytes()[:-1001]), random.Random(3)
    for _ in range(60):
        start = rng.randrange(20_000, len(damaged))
        damaged[start : start + rng.randrange(200)] = rng.randbytes(rng.randrange(200))
    (tmp_path / "log").write_bytes(damaged)
    records, expected = list(read_telemetry(tmp_path / "log")), list(read_telemetry(whole))
    assert in_order(records)
    assert len(records) > 0.9 * len(expected)
    assert records[-1].at_s == pytest.approx(expected[-1].at_s, abs=3)
    assert capfd.readouterr() == ("", "")


@pytest.fixture(scope="module")
def frames():
    rig = flying()
    rig.run(25)
    return rig.frames


def positions_from(path, stamped_frames):
    path.write_bytes(b"".join(tlog_record(1.7e9 + at_s, frame) for at_s, frame in stamped_frames))
    return of_kind(read_telemetry(path), Position)


@pytest.mark.parametrize("step_s", [-540, -3, 40, 3.1 * 86_400])
def test_a_step_of_the_recorders_clock_is_taken_out(frames, step_s, tmp_path):
    expected = positions_from(tmp_path / "a.tlog", frames)
    stepped = positions_from(tmp_path / "b.tlog", [(at_s + step_s * (at_s > 15), frame) for at_s, frame in frames])
    assert [position.at_s for position in stepped] == pytest.approx([position.at_s for position in expected], abs=0.1)


def test_a_real_gap_is_kept(frames, tmp_path):
    track = positions_from(tmp_path / "a.tlog", [(at_s, frame) for at_s, frame in frames if not 10 < at_s < 22])
    assert np.diff([position.at_s for position in track]).max() == pytest.approx(12, abs=0.3)


def test_a_log_is_read_whatever_its_path(frames, tmp_path):
    (tmp_path / "bin").mkdir()
    assert positions_from(tmp_path / "bin" / "flight.elf", frames)


@pytest.mark.parametrize(
    "content", [b"", b"time,lat,lon\n1,2,3\n", random.Random(0).randbytes(50_000), b"\xa3\x95\x80"], ids=range(4)
)
def test_a_file_that_is_no_log_is_refused(content, tmp_path):
    (tmp_path / "flight.tlog").write_bytes(content)
    with pytest.raises(InputError, match=r"flight\.tlog: no autopilot"):
        read_telemetry(tmp_path / "flight.tlog")


@pytest.mark.parametrize(("size_bytes", "cause"), [(1_500_000_000, "no autopilot"), (2_000_000_001, "limit of 2 GB")])
def test_a_huge_file_is_refused_without_reading_it(size_bytes, cause, tmp_path):
    with (tmp_path / "flight.mp4").open("wb") as file:
        file.truncate(size_bytes)
    tracemalloc.start()
    with pytest.raises(InputError, match=cause):
        read_telemetry(tmp_path / "flight.mp4")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 20e6


def test_a_px4_log_is_refused_with_what_to_give_instead(tmp_path):
    (tmp_path / "flight.ulg").write_bytes(b"ULog\x01\x12\x35" + bytes(100))
    with pytest.raises(InputError, match=r"give a MAVLink \.tlog"):
        read_telemetry(tmp_path / "flight.ulg")


def test_a_log_of_two_aircraft_is_refused_rather_than_guessed_at(frames, tmp_path):
    other = flying(Copter((10, 10), system=2)).frames
    with pytest.raises(InputError, match="aircraft 1 and 2"):
        positions_from(tmp_path / "two.tlog", sorted(frames + other, key=lambda frame: frame[0]))
    assert of_kind(read_telemetry(tmp_path / "two.tlog", system=2), Position)[0].lat_deg == pytest.approx(10, abs=1e-3)
