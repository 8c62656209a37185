"""The order and pace of sending, and the guard on commands, stepped by a made-up clock."""

import itertools
import random

import pytest

from barnowl import radio, wire
from barnowl.mqtt import Session
from barnowl.pairing import sign
from barnowl_onboard.link.commands import CommandGuard, RefusedCommandError
from barnowl_onboard.link.outbox import Outbox
from barnowl_onboard.link.radio import RadioSender
from barnowl_onboard.link.sender import BACKLOG_BYTES, Sender
from tests.ground.incident_parts import contact, media, status, takeoff, track

KEY = bytes(32)
PREVIEW = wire.Preview(aircraft="owl", data=b"jpeg")


class Link:
    """A sender whose broker and station answer only when told to."""

    def __init__(self, *stored):
        self.outbox = Outbox(None, "owl", 1e8)
        self.sender = Sender(self.outbox, "owl")
        self.session = Session(self)
        self.sent = []
        self._answered = 0
        for message in stored:
            self.outbox.put(message)

    def publish(self, topic, payload, qos):
        self.sent.append(wire.decode(payload))
        assert topic == wire.topic_of(self.sent[-1])

    def step(self, now_s, *live):
        for message in live:
            self.sender.offer(message, now_s)
        count = len(self.sent)
        self.sender.step(self.session, now_s)
        return self.sent[count:]

    def answer(self, now_s, refusing=()):
        self.session.receipts = self.session.published
        stored = [one for one in self.sent[self._answered :] if isinstance(one, wire.Stored) and one not in refusing]
        self._answered = len(self.sent)
        committed = [(message.key, message.revision) for message in stored]
        self.sender.acknowledge(wire.Acknowledgement(aircraft="owl", station="a", committed=committed), now_s)


def test_when_the_link_returns_positions_go_first_then_pictures_telemetry_track_and_a_preview():
    pictures = [media(number, data=bytes(9000)) for number in range(8)]
    link = Link(*map(track, range(30)), *pictures, takeoff(), *map(contact, range(150)))
    for tick in range(40):
        link.step(tick / 1000, status(), PREVIEW)
        link.answer(tick / 1000)
    runs = [(kind, len(list(run))) for kind, run in itertools.groupby(message.kind for message in link.sent)]
    assert runs == [("contact", 150), ("event", 1), ("media", 8), ("status", 1), ("track", 30), ("preview", 1)]


def test_on_a_choked_link_little_is_queued_and_only_a_contact_and_one_heartbeat_join_it():
    link = Link(*(media(number, data=bytes(3000)) for number in range(50)))
    link.answer(0)
    assert sum(map(len, map(wire.encode, link.step(0, status(), PREVIEW)))) < BACKLOG_BYTES + 4500
    link.outbox.put(contact(1))
    later = [message for tick in range(1, 20) for message in link.step(tick / 5, status(), PREVIEW)]
    assert later == [contact(1), status()]


def test_a_brokers_receipt_is_not_delivery_and_what_is_never_acknowledged_is_sent_again():
    link = Link(contact(1), contact(2))
    link.step(0)
    link.answer(0, refusing=[contact(1)])
    assert link.step(0.1) == link.step(1.9) == []
    assert link.step(2.2) == [contact(1)]
    assert link.outbox.waiting == 1


def test_refused_messages_do_not_hold_up_those_behind_them():
    refused = [contact(number) for number in range(120)]
    link = Link(*refused, contact(500))
    for second in range(12):
        link.step(second)
        link.answer(second, refusing=refused)
    assert link.outbox.waiting == 120


def test_a_status_from_before_the_link_returned_is_not_sent():
    link = Link()
    link.sender.offer(status(), 0)
    assert link.step(5) == []


def fly_on_radio(found_s, seconds, *, loss, seed=0):
    """When each contact reached the ground, and every packet sent with its time."""
    outbox, draw = Outbox(None, "owl", 1e8), random.Random(seed)
    sender = RadioSender(outbox, KEY, 400)
    arrived_s, sent = {}, []
    for tick in range(seconds * 20):
        now_s = tick / 20
        for number in (number for number, at_s in found_s.items() if at_s == now_s):
            outbox.put(contact(number))
        sender.offer(status(), now_s)
        if packet := sender.step(now_s, with_status=True):
            message = radio.unpack(packet, {"owl": KEY})
            sent.append((now_s, len(packet) + radio.FRAMING_BYTES, message))
            if isinstance(message, wire.Contact) and draw.random() >= loss:
                arrived_s.setdefault(message.number, now_s)
                if draw.random() >= loss:
                    sender.acknowledge(radio.Receipt("owl", "f1", message.number, message.revision), now_s)
    return arrived_s, sent


def test_a_lossy_radio_gets_every_position_through_within_its_pace_and_then_falls_quiet():
    found_s = {number: 3 * number for number in range(30)}
    arrived_s, sent = fly_on_radio(found_s, 110, loss=0.3)
    assert max(arrived_s[number] - at_s for number, at_s in found_s.items()) < 5
    assert all(later_s - at_s >= size / 400 - 1e-9 for (at_s, size, _), (later_s, _, _) in itertools.pairwise(sent))
    assert {message.kind for at_s, _, message in sent if at_s > 100} == {"status"}


def test_with_nobody_listening_old_contacts_take_turns_slowly_and_a_new_one_goes_at_once():
    _, sent = fly_on_radio(dict.fromkeys(range(10), 0) | {99: 100}, 103, loss=1)
    quiet = [(size, message) for at_s, size, message in sent if 60 <= at_s < 100]
    assert sum(size for size, _ in quiet) / 40 < 110
    assert {message.number for _, message in quiet if message.kind == "contact"} == set(range(10))
    assert min(at_s for at_s, _, message in sent if getattr(message, "number", None) == 99) < 100.5


def test_a_contact_found_now_does_not_wait_behind_those_left_from_the_last_flight():
    arrived_s, _ = fly_on_radio(dict.fromkeys(range(60), 0) | {99: 1}, 4, loss=0)
    assert arrived_s[99] < 1.6


def command(key=KEY, **changes):
    fields = {"aircraft": "owl", "action": "look_closer", "flight": "f1", "contact_number": 1, "nonce": "n1"}
    return sign(wire.Command(**fields | {"status_utc_s": 1000} | changes), key)


@pytest.fixture
def guard():
    guard = CommandGuard(KEY)
    guard.note(status(utc_s=1000), 50)
    guard.note(status(utc_s=7), 51)  # UTC has stepped back.
    return guard


def test_a_command_is_obeyed_once(guard):
    assert [guard.admit(command(), 52), guard.admit(command(), 52)] == [True, False]


@pytest.mark.parametrize(
    ("refused", "now_s", "cause"),
    [
        (command(key=b"another"), 52, "signature"),
        *[
            (command().model_copy(update=change), 52, "signature")
            for change in [
                {"signature": ""},
                {"signature": "é"},
                {"action": "resume"},
                {"contact_number": 2},
                {"nonce": "n2"},
                {"status_utc_s": 7},
            ]
        ],
        (command(), 60.5, "expired"),
        (command(flight="before"), 52, "expired"),
        (command(status_utc_s=1001), 52, "expired"),
    ],
)
def test_a_forged_or_stale_command_is_refused(guard, refused, now_s, cause):
    with pytest.raises(RefusedCommandError, match=cause):
        guard.admit(refused, now_s)


def test_a_late_copy_of_look_closer_cannot_undo_the_resume_that_followed_it(guard):
    assert guard.admit(command(action="resume", status_utc_s=7, nonce="n2"), 52)
    with pytest.raises(RefusedCommandError, match="overtaken"):
        guard.admit(command(), 52)


def test_an_unpaired_aircraft_obeys_nothing():
    with pytest.raises(RefusedCommandError, match="not paired"):
        CommandGuard(None).admit(command(key=b""), 0)
