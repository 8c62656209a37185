// The keyboard, and the help that lists it.

import { silence } from "./banners.js";
import { enlarge, playClip, shown } from "./contact-detail.js";
import { assign, confirm, dismiss, lookCloser, note, REASONS, selectMostUrgent, step, undo } from "./decisions.js";
import { byId, copy, el } from "./dom.js";
import { showAll } from "./map.js";
import { togglePanel } from "./panels.js";
import { find } from "./places.js";
import { STATE_WORDS } from "./words.js";

const KEYS = [
  ["J", "Next contact (or ↓)", () => step(1)],
  ["K", "Previous contact (or ↑)", () => step(-1)],
  ["G", "Go to what is new, or else the most urgent unreviewed", selectMostUrgent],
  ["C", "Confirm: this is the person", confirm],
  ...REASONS.map((reason, index) => [`${index + 1}`, `Dismiss as ${reason}`, () => dismiss(reason)]),
  ["A", "Assign to a team", assign],
  ["N", "Add a note", note],
  ["U", "Undo this contact's last decision", undo],
  ["P", "Play the clip", playClip],
  ["E", "Enlarge the pictures", enlarge],
  ["R", "Copy the radio line", () => shown?.position && copy(shown.position.radio_line)],
  ["L", "Look closer", lookCloser],
  ["S", "Silence the alarms", silence],
  ["/", "Find a contact or a position", find],
  ["F", "Show everything on the map", showAll],
  ["?", "This list", () => togglePanel("help-panel")],
];
const ARROWS = { ArrowDown: "J", ArrowUp: "K" };

addEventListener("keydown", (event) => {
  if (byId("prompt").open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") {
    event.target.blur();
    return togglePanel(null);
  }
  if (event.target.matches("input:not([type=checkbox], [type=range]), select") || (event.key in ARROWS && event.target.closest("#map-pane"))) return;
  const pressed = ARROWS[event.key] ?? event.key.toUpperCase();
  const action = KEYS.find(([key]) => key === pressed)?.[2];
  if (!action) return;
  event.preventDefault();
  // A key held down may scroll the list, but makes only one decision.
  if (!event.repeat || "JK".includes(pressed)) action();
});

byId("keys").append(...KEYS.flatMap(([key, words]) => [el("dt", {}, el("kbd", {}, key)), el("dd", {}, words)]));

const MEANINGS = {
  new: "Nobody has judged it",
  reopened: "Dismissed, then new evidence came",
  confirmed: "An operator says it is the person",
  dismissed: "Judged to be something else",
};
for (const [name, words] of Object.entries(STATE_WORDS)) {
  byId("legend").append(el(`dt.state.${name}`, {}, words), el("dd", {}, MEANINGS[name]));
}
