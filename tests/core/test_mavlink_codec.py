"""Framing, signing and addresses, with pymavlink's own parser as the other end."""

import hashlib
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.dialects.v10 import ardupilotmega as version_1

from barnowl.mavlink.address import Address, parse_address
from barnowl.mavlink.codec import Codec, mav, signing_key, tunnel_message
from barnowl.mavlink.heartbeats import GROUND_SYSTEM, heartbeat, identify
from barnowl.mavlink.tlog import read_tlog, tlog_record

KEY = signing_key("tawny")


def attitude(boot_ms):
    return mav.MAVLink_attitude_message(boot_ms, 0.1, 0.2, 0.3, 0, 0, 0)


def signer(timestamp):
    peer = mav.MAVLink(None, 1, 1)
    peer.signing.secret_key, peer.signing.sign_outgoing, peer.signing.timestamp = KEY, True, timestamp
    return peer


@given(st.integers(0, 2**32))
def test_every_frame_is_found_however_the_bytes_are_split_and_whatever_lies_between(seed):
    draw, sender, reader = random.Random(seed), Codec(1, 1), Codec(0, 0)
    stream = b""
    for boot_ms in range(1, 9):
        frame = sender.encode(attitude(boot_ms))
        false_start = b"\xfd\xff" + frame[2:12]
        stream += draw.choice([b"", draw.randbytes(9), frame[: draw.randrange(30)][:-3], false_start]) + frame
    stream += bytes(300)
    cuts = sorted(draw.sample(range(len(stream)), 20))
    pieces = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert [message.time_boot_ms for piece in pieces for message in reader.decode(piece)] == list(range(1, 9))


def test_version_1_is_read_and_an_unknown_id_is_passed_over():
    old = version_1.MAVLink_attitude_message(7, 0, 0, 0, 0, 0, 0).pack(version_1.MAVLink(None, 1, 1))
    esc_status = b"\xfd\x39\0\0\0\1\1" + (291).to_bytes(3, "little") + bytes(59)
    assert old[0] == 0xFE
    assert [one.time_boot_ms for one in Codec(0, 0).decode(old + esc_status + Codec(1, 1).encode(attitude(8)))] == [
        7,
        8,
    ]


def test_a_tunnel_is_no_longer_than_its_data_needs():
    frame = Codec(1, 191).encode(tunnel_message(255, 0, 40_000, b"x" * 32))
    assert len(frame) == 49
    assert mav.MAVLink(None).parse_char(frame).payload_length == 32
    with pytest.raises(ValueError, match="128 bytes"):
        tunnel_message(0, 0, 40_000, bytes(129))


def test_the_ground_station_passes_for_neither_the_pilots_nor_an_aircraft():
    (beat,) = Codec(0, 0).decode(Codec(GROUND_SYSTEM, 190).encode(heartbeat("ground")))
    assert beat.get_srcSystem() != 255
    assert beat.type != mav.MAV_TYPE_GCS
    assert identify(beat) is None


def test_signing_takes_its_time_from_the_autopilot_so_that_a_wrong_clock_does_not_matter():
    autopilot, ours = signer(timestamp=2**46), Codec(1, 191, KEY)
    assert hashlib.sha256(b"tawny").digest() == KEY
    with pytest.raises(mav.MAVError):
        autopilot.parse_char(ours.encode(attitude(1)))
    assert ours.decode(attitude(2).pack(autopilot))
    assert autopilot.parse_char(ours.encode(attitude(3))).get_signed()


def test_unsigned_forged_and_repeated_frames_are_dropped_but_the_radios_own_are_not():
    ours, good = Codec(1, 191, KEY), attitude(1).pack(signer(1000))
    forged_from_the_future = good[:-12] + b"\xff" * 6 + good[-6:]
    radio = Codec(51, 68).encode(mav.MAVLink_radio_status_message(1, 1, 100, 0, 0, 0, 0))
    others = [Codec(1, 1, key).encode(attitude(9)) for key in (None, signing_key("barn"))]
    heard = ours.decode(b"".join([*others, forged_from_the_future, good, good, radio]))
    assert [message.get_type() for message in heard] == ["ATTITUDE", "RADIO_STATUS"]
    assert ours.refused_frames == 4


def test_a_log_record_has_a_big_endian_time_with_no_link_number():
    record = tlog_record(1_700_000_000.000003, Codec(1, 1).encode(attitude(5)))
    assert record[:8] == (1_700_000_000_000_000).to_bytes(8, "big")
    assert [(at_s, one.time_boot_ms) for at_s, one in read_tlog(record * 2 + record[:-3])] == [(1.7e9, 5)] * 2


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (" /dev/ttyAMA0 ", Address("serial", "/dev/ttyAMA0")),
        ("/dev/serial/by-id/usb-FTDI:1, 57600", Address("serial", "/dev/serial/by-id/usb-FTDI:1", baud=57600)),
        ("com3,57600", Address("serial", "com3", baud=57600)),
        ("TCP:127.0.0.1:5762", Address("tcp", "127.0.0.1", 5762)),
        ("udp:localhost:14550", Address("udpin", "localhost", 14550)),
        ("udpout://127.0.0.1:14550", Address("udpout", "127.0.0.1", 14550)),
        *[(typed, None) for typed in ["", "127.0.0.1:14550", "tcp:host", "tcp:host:70000", "COM3,57", "flight.tlog"]],
    ],
)
def test_addresses_as_people_type_them(typed, meant):
    if meant:
        assert parse_address(typed) == meant
    else:
        with pytest.raises(ValueError, match="write it like"):
            parse_address(typed)
