// The selected contact: pictures, clip, position, evidence and history.

import { coalesced, get, mediaUrl, request } from "./api.js";
import { byId, copy, el, refill, setText } from "./dom.js";
import { ageS, emit, on, select, selected, state } from "./state.js";
import { age, clock, percent, STATE_WORDS } from "./words.js";

/** The radio line gives the age of the fix. */
const REFRESH_MS = 20000;
const RETRY_MS = 2000;
const HEIGHT_WORDS = {
  rangefinder: "Height from the rangefinder",
  terrain: "Height from the terrain model",
  home: "Height above launch: on a slope the position is less sure",
};

const player = new Audio();
const playhead = el("span.playhead", { hidden: true });
let loadedAtMs = 0;

/** The contact that the operator is looking at, or null while another is loading. Decisions apply to this one. */
export let shown = null;

export async function playClip() {
  if (!player.paused) return player.pause();
  const id = shown?.media.clip && shown.id;
  const clip = id && (await (await request(`contacts/${id}/clip`)).blob());
  if (!clip || id !== state.selectedId) return;
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(clip);
  await player.play();
}

function movePlayhead() {
  playhead.hidden = player.paused;
  playhead.style.left = `${(100 * player.currentTime) / player.duration}%`;
  if (!player.paused) requestAnimationFrame(movePlayhead);
}

export const enlarge = () => byId("detail-pictures").classList.toggle("enlarged");

export const copyButton = (kind, label, text) =>
  el(`button.copy.${kind}`, { title: "Click to copy", onclick: () => copy(text) }, el("small", {}, label), el("span", {}, text));

function title(contact) {
  return [
    el("b", {}, contact.label),
    el(`span.state.${contact.state}`, {}, STATE_WORDS[contact.state]),
    contact.simulated && el("span.badge", {}, "Simulated"),
    el("p.quiet", {}, `Confidence ${percent(contact.confidence)} · ${age(ageS(contact))} ago`),
  ];
}

function neighbourNotice(other) {
  const open = (event) => {
    event.preventDefault();
    select(other.id);
  };
  const words = other.same_flight ? "" : `, found separately (${other.aircraft}). It may be the same person`;
  return el("p", {}, el("a", { href: "#", onclick: open }, other.label), ` is ${Math.round(other.distance_m)} m away${words}.`);
}

function notices(contact) {
  const note = contact.decisions.findLast((decision) => decision.action === "note");
  const dismissed = `Dismissed as ${contact.dismiss_reason}`;
  return [
    contact.state === "reopened" && el("p.reopened", {}, `${dismissed}, but since then ${contact.reopened_because.join(" and ")}.`),
    contact.state === "dismissed" && el("p.dismissed", {}, `${dismissed}.`),
    !contact.position && el("p.new", {}, `No position: ${contact.unplaced_reason ?? "the aircraft gave none"}.`),
    contact.team && el("p", {}, `Assigned to ${contact.team}.`),
    note && el("p.note", {}, note.text, " ", el("small", {}, note.who)),
    ...contact.neighbours.map(neighbourNotice),
  ];
}

function framePicture(contact) {
  const image = el("img", { src: mediaUrl(contact, "frame"), alt: "The whole frame" });
  const box = (kind, [left, top, width, height]) => {
    const [across, down] = [(px) => `${(100 * px) / image.naturalWidth}%`, (px) => `${(100 * px) / image.naturalHeight}%`];
    const node = el(`span.box.${kind}`);
    Object.assign(node.style, { left: across(left), top: down(top), width: across(width), height: down(height) });
    return node;
  };
  const { own, others } = contact.frame_boxes_px;
  image.onload = () => image.after(...others.map((other) => box("other", other)), own ? box("own", own) : "");
  return el("figure.picture", {}, image);
}

function pictures(contact) {
  const crop = () => el("figure.picture", {}, el("img", { src: mediaUrl(contact, "crop"), alt: "Thermal close-up" }));
  return [contact.media.crop && crop(), contact.frame_boxes_px && framePicture(contact)];
}

function clip(contact) {
  if (!contact.media.clip) return [];
  return [
    el("button", { onclick: playClip }, "Play ", el("kbd", {}, "P")),
    el(
      "figure.picture",
      { onclick: playClip },
      el("img", { src: mediaUrl(contact, "spectrogram", "clip"), alt: "Spectrogram of the clip" }),
      el("figcaption", {}, "0 to 5 kHz"),
      playhead,
    ),
  ];
}

function restsOn({ rests_on, evidence }) {
  const line = (name, words, present) => el(present ? "p.present" : "p.quiet", {}, el("b", {}, name), words);
  return [line("Heat", rests_on.heat, evidence !== "sound"), line("Sound", rests_on.sound, evidence !== "heat")];
}

function position({ position: forms, radius_m }) {
  if (!forms) return [];
  const [first, ...others] = Object.entries(forms.formats);
  const circle = radius_m && `Within ${Math.ceil(radius_m)} m`;
  return [
    copyButton("first", ...first),
    el("p.quiet", {}, [circle, "WGS84", forms.from_launch].filter(Boolean).join(" · ")),
    copyButton("spoken", "Say on the radio", forms.radio_line),
    ...others.map((format) => copyButton("", ...format)),
  ];
}

function origin(contact) {
  const seen = `From ${clock(contact.first_seen_utc_s)} to ${clock(contact.last_seen_utc_s)}`;
  const flight = `Flight ${contact.flight} of ${contact.aircraft}`;
  const pilot = contact.pilots_label && `The pilot knows it as ${contact.pilots_label}`;
  return `${[seen, HEIGHT_WORDS[contact.height_source], flight, pilot].filter(Boolean).join(". ")}.`;
}

export const historyLine = (utcSeconds, text, who) =>
  el("li", {}, el("time", {}, clock(utcSeconds)), el("span", {}, text, " ", el("small", {}, who)));

function render(contact) {
  byId("no-selection").hidden = Boolean(contact);
  byId("detail-body").hidden = byId("actions").hidden = !contact;
  if (!contact) return;
  const { id, media, decisions } = contact;
  byId("detail-title").replaceChildren(...title(contact).filter(Boolean));
  refill(byId("detail-notices"), notices(contact).map((notice) => notice?.textContent), () => notices(contact));
  refill(byId("detail-pictures"), [id, media.crop, media.frame], () => pictures(contact));
  refill(byId("detail-clip"), [id, media.clip], () => clip(contact));
  refill(byId("detail-position"), contact.position, () => position(contact));
  refill(byId("detail-evidence"), contact.rests_on, () => restsOn(contact));
  setText(byId("detail-origin"), origin(contact));
  refill(byId("detail-history"), decisions, () => decisions.map((each) => historyLine(each.utc_s, each.line, each.who)).reverse());
}

const load = coalesced(async () => {
  const id = state.selectedId;
  loadedAtMs = performance.now();
  const contact = selected() ? await get(`contacts/${id}`) : null;
  if (id !== state.selectedId) return;
  shown = contact;
  byId("detail").ariaBusy = false;
  render(shown);
  emit("shown");
});

on("selected", () => {
  if (shown?.id === state.selectedId) return;
  shown = null;
  byId("detail").ariaBusy = true;
  byId("detail-body").scrollTop = 0;
  player.pause();
  load();
});

on("contacts", () => {
  if (selected()?.change !== shown?.change || selected()?.id !== shown?.id) load();
});

on("live", () => {
  if (selected() && performance.now() - loadedAtMs > (shown ? REFRESH_MS : RETRY_MS)) load();
});

on("second", () => shown && byId("detail-title").replaceChildren(...title(shown).filter(Boolean)));

player.onplaying = movePlayhead;
byId("detail-pictures").onclick = enlarge;
