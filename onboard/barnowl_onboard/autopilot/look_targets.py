"""The contacts that a closer look can go to, and those that deserve one unasked."""

from collections.abc import Iterator

from barnowl import wire
from barnowl.geodesy import distance_and_bearing
from barnowl_onboard.autopilot.look_rules import LatLon

CONTACT_SETTLES_S = 2.0
SAME_PLACE_M = 10.0


class LookTargets:
    def __init__(self, doubtful_confidence: tuple[float, float]) -> None:
        self.visited: list[LatLon] = []
        self._least, self._most = doubtful_confidence
        self._contacts: dict[int, wire.Contact] = {}
        self._doubtful_since_s: dict[int, float] = {}

    def note(self, contact: wire.Contact, now_s: float) -> None:
        self._contacts[contact.number] = contact
        if self._least <= contact.confidence < self._most and contact.merged_into is None:
            self._doubtful_since_s.setdefault(contact.number, now_s)
        else:
            self._doubtful_since_s.pop(contact.number, None)

    def find(self, number: int | None) -> tuple[int, LatLon] | None:
        """The number and place of this contact, or of the one that it proved to be."""
        contact = None if number is None else self._contacts.get(number)
        for _ in self._contacts:  # No chain of merges is longer.
            if contact is None or contact.merged_into is None:
                break
            contact = self._contacts.get(contact.merged_into)
        if contact is None or contact.lat is None or contact.lon is None:
            return None
        return contact.number, (contact.lat, contact.lon)

    def doubtful(self, now_s: float) -> Iterator[tuple[int, LatLon]]:
        """Oldest first, leaving out the places that have had their look."""
        for number, since_s in self._doubtful_since_s.items():
            target = self.find(number) if now_s - since_s >= CONTACT_SETTLES_S else None
            if target and all(distance_and_bearing(target[1], place)[0] >= SAME_PLACE_M for place in self.visited):
                yield target
