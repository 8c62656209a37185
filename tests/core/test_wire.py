"""Whatever arrives, by MQTT or radio, gives a message or a refusal."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from barnowl import radio, wire
from barnowl.pairing import sign
from tests.ground.incident_parts import contact, media, status, takeoff, track

KEY = bytes(range(32))
KEYS = {"other": bytes(32), "owl": KEY}
COMMAND = sign(
    wire.Command(aircraft="owl", action="look_closer", flight="f1", contact_number=0, status_utc_s=1.25, nonce="n"), KEY
)
MESSAGES = [
    contact(1),
    media(1),
    takeoff(),
    track(0),
    status(),
    wire.Preview(aircraft="owl", data=b"\xff\xd8\xfb\xff"),
    wire.Airspace(aircraft="owl", heard="helicopter", score=0.9),
    wire.Acknowledgement(aircraft="owl", station="a", committed=[("contact/f1/1", 0)]),
    COMMAND,
]
ODD_VALUES = [None, -1, 2**70, 1e308, float("nan"), "", "x" * 300, "../+/#", "owl\n", "\ud800", [], [[]], {}, True]
ROUNDING = {
    "lat": 1e-7,
    "lon": 1e-7,
    "radius_m": 0.01,
    "confidence": 0.001,
    "first_seen_utc_s": 1,
    "last_seen_utc_s": 1,
}
PACKETS = [contact(1), status(), COMMAND, radio.Receipt("owl", "f1", 3, 4)]


def mutated(data, draw):
    data = bytearray(data)
    for _ in range(draw.randint(1, 3)):
        at = draw.randrange(len(data) + 1)
        data[at : at + draw.choice([0, 1, 1, 1, 8])] = draw.randbytes(draw.choice([0, 1, 1, 1, 4]))
    return bytes(data)


def reason_for(payload):
    try:
        message = wire.decode(payload)
    except wire.RefusedMessageError as error:
        return error.reason
    assert wire.decode(wire.encode(message)) == message
    assert wire.topic_of(message).count("/") == 3
    return None


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: message.kind)
def test_a_message_survives_the_wire_and_damage_to_it_never_raises_anything_else(message):
    encoded = wire.encode(message)
    assert wire.decode(encoded) == message
    draw = random.Random(1)
    reasons = {reason_for(mutated(encoded, draw)) for _ in range(500)}
    fields = json.loads(encoded)
    reasons |= {reason_for(json.dumps(fields | {name: odd}).encode()) for name in fields for odd in ODD_VALUES}
    assert {"malformed", "newer_version"} <= reasons


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"", "malformed"),
        (b"[" * 100_000, "malformed"),
        (b'{"version": 1, "aircraft": "owl", "kind": "gossip"}', "malformed"),
        (b'{"version": 2, "anything": "else"}', "newer_version"),
        (b" " * (wire.MAX_MESSAGE_BYTES + 1), "oversized"),
    ],
    ids=["empty", "deep", "unknown kind", "newer", "huge"],
)
def test_a_refusal_names_its_reason(payload, reason):
    assert reason_for(payload) == reason


@pytest.mark.parametrize("missing", ["lat", "lon", "radius_m"])
def test_part_of_a_position_is_refused(missing):
    assert reason_for(json.dumps(json.loads(wire.encode(contact(1))) | {missing: None}).encode()) == "malformed"


def test_a_field_from_a_later_release_is_ignored():
    assert wire.decode(json.dumps(json.loads(wire.encode(contact(1))) | {"colour": "red"}).encode()) == contact(1)


def test_a_radio_contact_has_a_place_for_every_field():
    assert set(radio._LAYOUTS[1][1]) == set(wire.Contact.model_fields) - {"version", "kind", "aircraft"}


@given(
    st.builds(
        wire.Contact,
        aircraft=st.just("owl"),
        flight=st.sampled_from(["1", "0123abcd", "f" * 32]),
        **dict.fromkeys(["number", "revision", "sightings", "sounds"], st.integers(0, 2**31 - 1)),
        merged_into=st.none() | st.integers(0, 2**31 - 1),
        lat=st.floats(-90, 90),
        lon=st.floats(-180, 180),
        radius_m=st.floats(0.1, 1e5),
        confidence=st.floats(0, 1),
        **dict.fromkeys(["first_seen_utc_s", "last_seen_utc_s"], st.floats(0, 2**32)),
        **dict.fromkeys(["sound_label", "height_source", "moving", "simulated"], ...),
        unplaced_reason=st.none() | st.text("aé€😀", min_size=1, max_size=200),
    )
    | st.just(contact(1, lat=None, lon=None, radius_m=None, unplaced_reason="no GPS fix"))
)
def test_a_contact_comes_through_the_radio_to_the_centimetre_and_the_second(sent):
    packet = radio.pack(sent, KEY)
    heard = radio.unpack(packet, KEYS)
    assert len(packet) <= radio.MAX_PACKET_BYTES
    for name, value in sent.model_dump(exclude={"unplaced_reason"}).items():
        assert getattr(heard, name) == value or abs(getattr(heard, name) - value) <= ROUNDING[name] * 0.501
    assert (sent.unplaced_reason or "").startswith((heard.unplaced_reason or "").removesuffix("…"))


def test_the_layout_of_version_1_stays_fixed():
    assert radio.pack(radio.Receipt("owl", "f1", 3, 4), KEY)[:-10].hex() == "010293a266310304"
    assert len(radio.pack(contact(1, flight="0123abcd"), KEY)) == 61
    assert radio.unpack(radio.pack(COMMAND, KEY), KEYS) == COMMAND


@pytest.mark.parametrize("where", [None, status().where.model_copy(update={"lat": 38.8894671, "lon": -77.0352391})])
def test_a_radio_status_keeps_position_and_health_but_claims_no_footprint(where):
    steering = wire.LookCloserStatus(state="descending", active=True, needs_pilot=True, contact_number=0, detail="cut")
    sent = status(where=where, camera=wire.SensorHealth(state="stale"), look_closer=steering)
    heard = radio.unpack(radio.pack(sent, KEY), KEYS)
    expected = where and where.model_dump() | {"footprint": None, "ground_pixel_m": None}
    assert (heard.where and heard.where.model_dump()) == expected
    assert (heard.utc_s, heard.camera.state, heard.mode, heard.look_closer) == (sent.utc_s, "stale", "AUTO", steering)


def test_the_longest_status_and_command_still_fit():
    steering = wire.LookCloserStatus(state="😀" * 200, active=True, contact_number=2**31 - 1, detail="d" * 200)
    packet = radio.pack(status(flight="f" * 32, mode="m" * 200, look_closer=steering), KEY)
    heard = radio.unpack(packet, KEYS)
    assert (heard.flight, heard.look_closer.detail[-2:]) == ("f" * 32, "d…")
    assert len(packet) <= radio.MAX_PACKET_BYTES
    command = sign(COMMAND.model_copy(update={"flight": "f" * 32, "nonce": "n" * 16, "contact_number": 2**31 - 1}), KEY)
    assert radio.unpack(radio.pack(command, KEY), KEYS) == command


@pytest.mark.parametrize("sent", PACKETS, ids=lambda packet: type(packet).__name__)
def test_any_change_to_a_packet_or_its_key_makes_it_foreign(sent):
    packet = radio.pack(sent, KEY)
    draw = random.Random(2)
    for changed in ({mutated(packet, draw) for _ in range(300)} | {packet[:n] for n in range(20)}) - {packet}:
        with pytest.raises(radio.ForeignPacketError):
            radio.unpack(changed, KEYS)
    for keys in ({"owl": bytes(32)}, {"other": KEY}, {}):
        with pytest.raises(radio.ForeignPacketError):
            radio.unpack(packet, keys)


@pytest.mark.parametrize("sent", PACKETS, ids=lambda packet: type(packet).__name__)
def test_nonsense_under_a_good_tag_is_refused_or_read_but_never_raises_anything_else(sent):
    body = radio.pack(sent, KEY)[: -radio.TAG_BYTES]
    draw = random.Random(3)
    for changed in [mutated(body, draw) for _ in range(1500)] + [body[:n] for n in range(len(body))]:
        with suppress(wire.RefusedMessageError):
            assert radio.unpack(changed + radio._tag(changed, "owl", KEY), KEYS).aircraft == "owl"
    newer = b"\2" + body[1:]
    with pytest.raises(wire.RefusedMessageError, match="newer_version"):
        radio.unpack(newer + radio._tag(newer, "owl", KEY), KEYS)


def test_the_manual_names_every_field_and_its_example_is_a_message():
    page = (Path(__file__).parents[2] / "docs/messages.md").read_text(encoding="utf-8")
    assert wire.decode(page.partition("```json")[2].partition("```")[0].encode()).id == "1a2b3c4d-3"
    for message in MESSAGES:
        row = next(line for line in page.splitlines() if line.startswith(f"| `{message.kind}` |"))
        own = type(message).model_fields.keys() - wire.Stored.model_fields.keys() - {"kind"}
        assert {name for name in own if f"`{name}`" not in row} == set()
