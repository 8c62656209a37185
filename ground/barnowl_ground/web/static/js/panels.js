// The panels that open over the map, one at a time, and the log among them.

import { coalesced, get, pause, send } from "./api.js";
import { historyLine } from "./contact-detail.js";
import { byId, refill } from "./dom.js";
import { emit, on } from "./state.js";

const LOG_LINES = 200;
const LOG_EVERY_MS = 1000;

const buttons = document.querySelectorAll("[data-panel]");

export const isOpen = (id) => !byId(id).hidden;

/** With null, or the panel that is open, it closes them all. */
export function togglePanel(id) {
  const wanted = id && !isOpen(id) ? id : null;
  for (const button of buttons) {
    button.ariaExpanded = button.dataset.panel === wanted;
    byId(button.dataset.panel).hidden = button.dataset.panel !== wanted;
  }
  emit("panel", wanted);
}

for (const button of buttons) button.onclick = () => togglePanel(button.dataset.panel);

const loadLog = coalesced(async () => {
  if (!isOpen("log-panel")) return;
  const entries = await get(`log?last=${LOG_LINES}`);
  refill(byId("log"), entries, () => entries.map((entry) => historyLine(entry.utc_s, entry.text, entry.who)).reverse());
  await pause(LOG_EVERY_MS);
});

byId("log-form").onsubmit = async (event) => {
  event.preventDefault();
  await send("log", { text: event.target.elements.text.value });
  event.target.reset();
};
on("panel", loadLog);
on("stored", loadLog);
