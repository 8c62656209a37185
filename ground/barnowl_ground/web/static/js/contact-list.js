// The contacts in order of urgency. Only the rows in view exist.

import { mediaUrl } from "./api.js";
import { byId, el, setText, syncChildren } from "./dom.js";
import { ageS, isUnopened, needsReview, on, select, state } from "./state.js";
import { age, evidence, percent, STATE_WORDS } from "./words.js";

const list = byId("list");
const rowPx = () => parseFloat(getComputedStyle(list).getPropertyValue("--row"));

function lastLine(contact) {
  if (contact.lat === null) return el("span.unplaced", {}, "No position");
  const remark = contact.team ?? (contact.state === "dismissed" ? contact.dismiss_reason : null);
  const near = contact.near && `near ${contact.near}`;
  const source = [contact.aircraft, contact.pilots_label].filter(Boolean).join(" ");
  return el("span", {}, [contact.simulated && "simulated", remark ?? source, near].filter(Boolean).join(" · "));
}

function createRow(contact) {
  const picture = contact.media.crop
    ? el("img", { src: mediaUrl(contact, "crop"), alt: "" })
    : el("span", {}, contact.evidence === "sound" ? "heard" : "no picture yet");
  const radius = contact.radius_m && `±${Math.ceil(contact.radius_m)} m`;
  return el(
    `div.contact.${contact.state}`,
    { role: "option", id: `contact-${contact.id}`, onpointerup: ({ button }) => button || select(contact.id) },
    picture,
    el("p", {}, el("b", {}, contact.label), el("span.state", {}, STATE_WORDS[contact.state]), el("data", {}, percent(contact.confidence))),
    el("p", {}, el("span", {}, evidence(contact)), el("small", {}, radius)),
    el("p.quiet", {}, lastLine(contact), el("time")),
  );
}

function render() {
  const heightPx = rowPx();
  byId("rows").style.height = `${state.ordered.length * heightPx}px`;
  const first = Math.max(0, Math.floor(list.scrollTop / heightPx));
  const shown = state.ordered.slice(first, first + Math.ceil(list.clientHeight / heightPx) + 1);
  syncChildren(byId("rows"), shown, (contact) => `${contact.id} ${contact.change}`, createRow, (row, contact, index) => {
    row.style.top = `${(first + index) * heightPx}px`;
    row.ariaSelected = contact.id === state.selectedId;
    row.classList.toggle("unopened", isUnopened(contact));
    setText(row.querySelector("time"), age(ageS(contact)));
  });
}

on("contacts", () => {
  const waiting = state.ordered.filter(needsReview).length;
  setText(byId("counts"), `${waiting} of ${state.ordered.length} to review`);
  document.title = waiting ? `(${waiting}) Barnowl` : "Barnowl";
  byId("no-contacts").hidden = state.ordered.length > 0;
  render();
});

on("selected", () => {
  const top = rowPx() * state.ordered.findIndex((contact) => contact.id === state.selectedId);
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + rowPx() - list.clientHeight));
  list.setAttribute("aria-activedescendant", `contact-${state.selectedId}`);
  render();
});

on("second", render);
list.onscroll = render;
new ResizeObserver(render).observe(list);
