"""The rules that turn evidence and decisions into a contact's state.

Evidence is a set of signs. A decision keeps the signs that the operator saw, so a dismissal holds for exactly as long
as the contact shows no others.
"""

from collections.abc import Iterable, Sequence

from barnowl.wire import Contact
from barnowl_ground.store.records import Decision, State

_WORDS_OF_SIGN = {
    "heat": "a warm body was seen",
    "voice": "a voice was heard",
    "whistle": "a whistle was heard",
    "sounds": "it was heard again",
    "movement": "it moved",
    "beside": "a second body is beside it",
}


def signs_of(contact: Contact) -> set[str]:
    signs = {membership_sign(contact.id)}
    if contact.evidence != "sound":
        signs.add("heat")
    if contact.evidence != "heat":
        signs.add(contact.sound_label or "voice")
    # Each doubling counts, so one false call cannot mask real ones, and a noisy team is not asked about forever.
    signs.update(f"sounds:{2**power}" for power in range(1, contact.sounds.bit_length()))
    if contact.moving:
        signs.add("movement")
    return signs


def membership_sign(contact_id: str) -> str:
    return f"is:{contact_id}"


def beside_sign(contact_id: str) -> str:
    return f"beside:{contact_id}"


def standing(decisions: Iterable[Decision]) -> tuple[Decision, ...]:
    """Oldest first, without the undone ones and their undoing."""
    ordered = sorted(decisions, key=lambda decision: decision.id)
    undone = {decision.undoes for decision in ordered}
    return tuple(decision for decision in ordered if decision.action != "undo" and decision.id not in undone)


def judge(decisions: Sequence[Decision], signs: frozenset[str]) -> tuple[State, str | None, tuple[str, ...]]:
    """The state, the reason for a dismissal, and what has reopened it, from the standing decisions."""
    verdict = None
    for decision in decisions:
        if decision.action == "confirm" or (decision.action == "dismiss" and _may_overrule(decision, verdict)):
            verdict = decision
    if verdict is None:
        return "new", None, ()
    if verdict.action == "confirm":
        return "confirmed", None, ()
    fresh_kinds = {sign.partition(":")[0] for sign in signs - verdict.signs}
    if fresh_kinds & {"voice", "whistle"}:
        fresh_kinds.discard("sounds")
    because = tuple(words for kind, words in _WORDS_OF_SIGN.items() if kind in fresh_kinds)
    return "reopened" if because else "dismissed", verdict.text, because


def _may_overrule(dismissal: Decision, verdict: Decision | None) -> bool:
    """When a confirmed and a dismissed contact prove to be one, it stays confirmed."""
    return verdict is None or verdict.action != "confirm" or membership_sign(verdict.contact_id) in dismissal.signs


def describe(decision: Decision, label: str) -> str:
    """A line for the log."""
    return {
        "confirm": f"Confirmed {label}",
        "dismiss": f"Dismissed {label}: {decision.text}",
        "assign": f"Assigned {label} to {decision.text}",
        "note": f"Note on {label}: {decision.text}",
        "undo": f"Undid: {decision.text}",
    }[decision.action]
