// The notice of contacts that this operator has not opened yet. It stays until they do: a tone is easily missed.

import { selectMostUrgent } from "./decisions.js";
import { byId, setText } from "./dom.js";
import { on, unopened } from "./state.js";
import { evidence, percent } from "./words.js";

function show() {
  const [first, ...others] = unopened();
  byId("arrivals").hidden = !first;
  if (!first) return;
  const what = first.state === "reopened" ? `Look again at ${first.label}` : `New contact ${first.label}`;
  const more = others.length ? `, and ${others.length} more` : "";
  setText(byId("arrivals").firstElementChild, `${what}: ${evidence(first).toLowerCase()}, ${percent(first.confidence)}${more}`);
}

on("contacts", show);
on("selected", show);
byId("arrivals").onclick = selectMostUrgent;
