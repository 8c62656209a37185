// What the operator does about the selected contact.

import { send } from "./api.js";
import { shown } from "./contact-detail.js";
import { ask, byId, el, toast } from "./dom.js";
import { needsReview, on, select, state, unopened } from "./state.js";

export const REASONS = ["our team", "another person", "animal", "object"];

const TIMEOUT_MS = 30000;

let lastTeam = "";
/** A decision moves a contact in the list. Stepping on goes to the neighbours that it had before. */
let formerNeighbours = null;
/** Notes that did not reach the station, offered again so that nobody types one twice. */
const unsaved = new Map();
let queue = Promise.resolve();

function neighboursOf(id) {
  const index = state.ordered.findIndex((contact) => contact.id === id);
  return { id, [-1]: state.ordered[index - 1]?.id, [1]: state.ordered[index + 1]?.id };
}

export function step(direction) {
  const around = formerNeighbours?.id === state.selectedId ? formerNeighbours : neighboursOf(state.selectedId);
  formerNeighbours = null;
  if (state.contacts.has(around[direction])) select(around[direction]);
}

export function selectMostUrgent() {
  const waiting = state.ordered.filter(needsReview);
  const next = unopened()[0] ?? waiting.find((contact) => contact.id !== state.selectedId) ?? waiting[0];
  if (next) select(next.id);
  else toast("Every contact has been reviewed.");
}

async function decide(contact, action, text = "") {
  if (!contact) return toast("No contact is on show yet, so nothing was decided.", true);
  if (formerNeighbours?.id !== contact.id) formerNeighbours = neighboursOf(contact.id);
  // One at a time, so that an undo cannot overtake the decision that it is meant for.
  const fields = { action, text, signs: contact.signs };
  queue = queue.catch(() => {}).then(() => send(`contacts/${contact.id}/decisions`, fields, { signal: AbortSignal.timeout(TIMEOUT_MS) }));
  toast((await queue).logged);
}

export const confirm = () => decide(shown, "confirm");
export const undo = () => decide(shown, "undo");

export async function dismiss(reason) {
  const contact = shown;
  // One stray key must not sink a found person to the bottom of the list.
  if (contact?.state === "confirmed" && (await ask(`${contact.label} is confirmed. Dismiss it as ${reason}?`, "Dismiss")) === null) return;
  await decide(contact, "dismiss", reason);
}

export async function assign() {
  const contact = shown;
  const team = contact && (await ask(`Which team goes to ${contact.label}?`, "Assign", { maxLength: 80, value: lastTeam }));
  if (team) await decide(contact, "assign", (lastTeam = team));
}

export async function note() {
  const contact = shown;
  const text = contact && (await ask(`Note on ${contact.label}`, "Save", { maxLength: 2000, value: unsaved.get(contact.id) }));
  if (!text) return;
  unsaved.set(contact.id, text);
  await decide(contact, "note", text);
  unsaved.delete(contact.id);
}

function canLookCloser() {
  const craft = shown?.position && state.aircraft.find((each) => each.flight === shown.flight);
  return Boolean(craft?.can_look_closer);
}

export async function lookCloser() {
  const contact = shown;
  if (!canLookCloser()) return toast("No aircraft can look closer at this contact now.", true);
  const question = `Send ${contact.aircraft} to look closer at ${contact.label}? It leaves its line and may descend. Tell the pilot first.`;
  if ((await ask(question, "Send it")) === null) return;
  await send(`contacts/${contact.id}/look-closer`);
  toast(`Asked ${contact.aircraft} to look closer. Its card shows the answer.`);
}

byId("reasons").append(
  ...REASONS.map((reason, index) =>
    el("button", { onclick: () => dismiss(reason), ariaLabel: `Dismiss as ${reason}` }, reason, el("kbd", {}, `${index + 1}`)),
  ),
);
for (const [id, action] of Object.entries({ confirm, assign, note, undo, "look-closer": lookCloser })) {
  byId(id).onclick = action;
}

on("shown", () => {
  const last = shown?.decisions.at(-1);
  Object.assign(byId("undo"), { disabled: !last, title: last ? `${last.line} (${last.who})` : "" });
});
on("live", () => (byId("look-closer").hidden = !canLookCloser()));
