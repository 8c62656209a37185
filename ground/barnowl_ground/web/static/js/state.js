// What the page knows, and the events that tell its parts when that changes.

const listeners = new Map();
let connectedBefore = false;

export function on(event, listener) {
  listeners.set(event, [...(listeners.get(event) ?? []), listener]);
}

/** A fault in one part must not keep a contact from the others. */
export function emit(event, value) {
  for (const listener of listeners.get(event) ?? []) {
    try {
      listener(value);
    } catch (error) {
      reportError(error);
    }
  }
}

export const state = {
  contacts: new Map(),
  ordered: [],
  selectedId: sessionStorage.getItem("selected"),
  /** Ids of the contacts that are news, until this operator opens them. */
  unopenedIds: new Set(),
  aircraft: [],
  /** The station's clock less this browser's: a tablet with no network can be far out. */
  clockOffsetS: 0,
};

export const nowUtcS = () => Date.now() / 1000 + state.clockOffsetS;

/** By the clock that stamped the contact, if its flight is still heard. */
export function ageS(contact) {
  const craft = state.aircraft.find((each) => each.flight === contact.flight);
  return (craft?.utc_s ?? nowUtcS()) - contact.last_seen_utc_s;
}

export const selected = () => state.contacts.get(state.selectedId);
export const needsReview = (contact) => contact.state === "new" || contact.state === "reopened";

export const isUnopened = (contact) => state.unopenedIds.has(contact.id) && needsReview(contact);
export const unopened = () => state.ordered.filter(isUnopened);

export function select(id, { byOperator = true } = {}) {
  state.selectedId = id;
  sessionStorage.setItem("selected", id);
  if (byOperator) state.unopenedIds.delete(id);
  emit("selected", { byOperator });
}

function byUrgency({ urgency: one }, { urgency: other }) {
  return one[0] - other[0] || one[1] - other[1] || one[2] - other[2];
}

function isNews(contact, before) {
  if (!before) return needsReview(contact);
  return contact.reopened_because.length > before.reopened_because.length;
}

/** `whole` says that these are all the contacts, as after connecting. */
export function receiveContacts(contacts, whole) {
  const known = state.contacts;
  const news = contacts.filter((contact) => !contact.merged_into && isNews(contact, known.get(contact.id)));
  if (whole) state.contacts = new Map();
  for (const contact of contacts) {
    if (contact.merged_into) state.contacts.delete(contact.id);
    else state.contacts.set(contact.id, contact);
    if (contact.merged_into && contact.id === state.selectedId) state.selectedId = contact.merged_into;
  }
  if (whole && !selected()) state.selectedId = null;
  state.ordered = [...state.contacts.values()].sort(byUrgency);
  if (news.length && connectedBefore) {
    for (const contact of news) state.unopenedIds.add(contact.id);
    emit("news");
  }
  connectedBefore = true;
  emit("contacts");
  const first = state.selectedId ?? state.ordered[0]?.id;
  if (first && (whole || state.selectedId === null)) select(first, { byOperator: false });
}
