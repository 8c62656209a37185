"""Every contact as it stands, kept in memory and brought up to date from the tables."""

import json
import math
import sqlite3
from collections import defaultdict
from dataclasses import dataclass

from barnowl.wire import Contact
from barnowl_ground.store import review
from barnowl_ground.store.database import last_change
from barnowl_ground.store.neighbours import NeighbourGrid
from barnowl_ground.store.records import ContactRecord, Decision, MediaRole, Neighbour, label_of

BESIDE_M = 5.0
"""Two bodies of one flight share its biases, so their distance is far surer than either position."""


@dataclass(frozen=True, slots=True)
class _Entry:
    contact: Contact
    serial: int
    received_utc_s: float
    signs: frozenset[str]


class ContactBook:
    """Not thread-safe. `records` is in order of change."""

    def __init__(self) -> None:
        self.change = 0
        self.records: dict[str, ContactRecord] = {}
        self._entries: dict[str, _Entry] = {}
        self._decisions: defaultdict[str, list[Decision]] = defaultdict(list)
        self._media_changes: defaultdict[str, dict[MediaRole, int]] = defaultdict(dict)
        self._merged_ids: set[str] = set()
        self._root_of: dict[str, str] = {}
        self._members: dict[str, list[str]] = {}
        self._grid = NeighbourGrid()

    def catch_up(self, connection: sqlite3.Connection) -> None:
        since, latest = self.change, last_change(connection)
        if latest == since:
            return
        arrived = self._read_contacts(connection, since)
        touched = self._move(arrived | self._regroup()) if arrived else set()
        for decision in read_decisions(connection, since):
            self._decisions[decision.contact_id].append(decision)
            touched.add(decision.contact_id)
        for change, contact_id, role in connection.execute(
            "SELECT change, contact_id, role FROM media WHERE change > ?", (since,)
        ):
            self._media_changes[contact_id][role] = change
            touched.add(contact_id)
        self.change = latest
        for contact_id in (touched | {self._root_of.get(each, each) for each in touched}) & self._entries.keys():
            self.records.pop(contact_id, None)
            self.records[contact_id] = self._build(contact_id)

    def _read_contacts(self, connection: sqlite3.Connection, since: int) -> set[str]:
        arrived = set()
        query = "SELECT id, serial, received_utc_s, signs, message FROM contacts WHERE change > ?"
        for contact_id, serial, received_utc_s, signs, message in connection.execute(query, (since,)):
            contact = Contact.model_validate_json(message)
            self._entries[contact_id] = _Entry(contact, serial, received_utc_s, frozenset(json.loads(signs)))
            if contact.merged_into is not None:
                self._merged_ids.add(contact_id)
            arrived.add(contact_id)
        return arrived

    def _regroup(self) -> set[str]:
        """Follows each merge to its end, and returns the contacts whose group has changed."""
        root_of = {each: root for each in self._merged_ids if (root := self._find_root(each)) != each}
        changed = {each for pair in root_of.items() ^ self._root_of.items() for each in pair}
        self._root_of, self._members = root_of, {}
        for member, root in root_of.items():
            self._members.setdefault(root, []).append(member)
        return changed

    def _find_root(self, contact_id: str) -> str:
        """A contact stays in view until the one that it merged into has arrived. In a loop, one of them stays."""
        chain = [contact_id]
        while True:
            contact = self._entries[chain[-1]].contact
            target = f"{contact.flight}-{contact.merged_into}"
            if contact.merged_into is None or target not in self._entries:
                return chain[-1]
            if target in chain:
                return min(chain[chain.index(target) :])
            chain.append(target)

    def _move(self, contact_ids: set[str]) -> set[str]:
        """Returns them with their neighbours, old and new."""
        touched = contact_ids.union(*map(self._near, contact_ids))
        for contact_id in contact_ids:
            if old := self.records.get(contact_id):
                touched.update(neighbour.id for neighbour in old.neighbours)
            contact = self._entries[contact_id].contact
            if contact.lat is None or contact.lon is None or contact_id in self._root_of:
                self._grid.remove(contact_id)
            else:
                self._grid.place(contact_id, contact.lat, contact.lon)
        return touched if len(touched) == len(self._entries) else touched.union(*map(self._near, contact_ids))

    def _near(self, contact_id: str) -> dict[str, float]:
        own = self._entries[contact_id].contact
        return {
            other: distance_m
            for other, distance_m in self._grid.around(contact_id).items()
            if distance_m <= _reach_m(own, self._entries[other].contact)
        }

    def _build(self, contact_id: str) -> ContactRecord:
        entry = self._entries[contact_id]
        group = [*sorted(self._members.get(contact_id, ())), contact_id]
        neighbours = self._neighbours(entry.contact)
        signs = frozenset[str]().union(*(self._entries[member].signs for member in group)) | {
            review.beside_sign(neighbour.id)
            for neighbour in neighbours
            if neighbour.same_flight and "heat" in self._entries[neighbour.id].signs
        }
        decisions = review.standing(decision for member in group for decision in self._decisions.get(member, ()))
        state, dismiss_reason, reopened_because = review.judge(decisions, signs)
        return ContactRecord(
            contact=entry.contact,
            serial=entry.serial,
            change=self.change,
            received_utc_s=entry.received_utc_s,
            state=state,
            dismiss_reason=dismiss_reason,
            reopened_because=reopened_because,
            team=next((decision.text for decision in reversed(decisions) if decision.action == "assign"), None),
            decisions=decisions,
            signs=signs,
            neighbours=neighbours,
            media_changes={role: at for member in group for role, at in self._media_changes.get(member, {}).items()},
            merged_into_id=self._root_of.get(contact_id),
        )

    def _neighbours(self, contact: Contact) -> tuple[Neighbour, ...]:
        found = []
        for other_id, distance_m in sorted(self._near(contact.id).items(), key=lambda pair: pair[::-1]):
            other = self._entries[other_id]
            same_flight = other.contact.flight == contact.flight
            found.append(Neighbour(other_id, label_of(other.serial), other.contact.aircraft, distance_m, same_flight))
        return tuple(found)


def _reach_m(one: Contact, other: Contact) -> float:
    if one.flight == other.flight:
        return BESIDE_M
    return max(BESIDE_M, math.hypot(one.radius_m or 0, other.radius_m or 0))


def read_decisions(connection: sqlite3.Connection, since: int = 0) -> list[Decision]:
    query = "SELECT change, contact_id, action, text, who, utc_s, signs, undoes FROM decisions WHERE change > ?"
    return [
        Decision(change, contact_id, action, text, who, utc_s, frozenset(json.loads(signs)), undoes)
        for change, contact_id, action, text, who, utc_s, signs, undoes in connection.execute(query, (since,))
    ]
