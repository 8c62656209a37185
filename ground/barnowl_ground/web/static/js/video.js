// Scrubbing an imported recording against the map, and marking a person whom the detector missed.

import { coalesced, get, send } from "./api.js";
import { byId, el, setText, toast } from "./dom.js";
import { L, map, pickWith, place, placeAll, reveal } from "./map.js";
import { isOpen } from "./panels.js";
import { on, select, selected } from "./state.js";
import { clock } from "./words.js";

const PLAY_INTERVAL_MS = 100;
const STEP_FRAMES = 10;

const [chooser, scrubber, picture] = ["recording", "scrubber", "video-frame"].map(byId);
const footprint = L.polygon([], { color: "#fff", weight: 2, fillOpacity: 0.15, interactive: false }).addTo(map);
const topEdge = L.polyline([], { color: "#fff", weight: 6, interactive: false }).addTo(map);
let recordings = [];
/** The flight and frame that the picture shows now. While scrubbing, the slider runs ahead of it. */
let shown = null;
let mark = null;
let playTimer = null;

const chosen = () => recordings[chooser.selectedIndex];

function setMark(value) {
  mark = value;
  byId("video-add").disabled = byId("video-mark").hidden = !mark;
  if (mark) Object.assign(byId("video-mark").style, { left: `${100 * mark.across}%`, top: `${100 * mark.down}%` });
}

function showFootprint(corners) {
  footprint.setLatLngs(corners);
  topEdge.setLatLngs(corners.slice(0, 2));
}

const showFrame = coalesced(async () => {
  const [flight, frame] = [chosen().flight, scrubber.valueAsNumber];
  if (shown?.flight === flight && shown.frame === frame) return;
  const path = `recordings/${flight}/frames/${frame}`;
  shown = null;
  setMark(null);
  picture.src = `/api/${path}/picture`;
  const [{ utc_s, where }, whole] = await Promise.all([get(path), picture.decode().then(() => true, () => false)]);
  shown = whole ? { flight, frame } : null;
  const fault = !whole ? ", damaged" : where ? "" : ", no position";
  setText(byId("video-time"), `${clock(utc_s)}, frame ${frame}${fault}`);
  if (!isOpen("video-panel")) return;
  showFootprint(placeAll(where?.footprint ?? []));
  if (where) reveal(place(where.lat, where.lon));
});

function setPlaying(playing) {
  clearInterval(playTimer);
  playTimer = null;
  byId("video-play").textContent = playing ? "Pause" : "Play";
  if (!playing) return;
  const { frames, duration_s = 0 } = chosen();
  const framesPerStep = Math.max(1, Math.round(((frames ?? 0) / (duration_s || 1)) * (PLAY_INTERVAL_MS / 1000)));
  playTimer = setInterval(() => {
    // On a slow link it plays more slowly, and skips no ground.
    if (!picture.complete) return;
    scrubber.valueAsNumber += framesPerStep;
    if (scrubber.value === scrubber.max) setPlaying(false);
    showFrame();
  }, PLAY_INTERVAL_MS);
}

async function jumpTo(position) {
  const { lat, lng } = position.wrap();
  scrubber.value = (await get(`recordings/${chosen().flight}/nearest?lat=${lat}&lon=${lng}`)).frame;
  setPlaying(false);
  await showFrame();
}

/** At `position`, or else wherever the slider stands. */
async function choose(position) {
  setPlaying(false);
  setMark(null);
  const recording = chosen();
  Object.assign(recording, await get(`recordings/${recording.flight}`));
  if (recording !== chosen()) return;
  scrubber.max = recording.frames - 1;
  await (position ? jumpTo(position) : showFrame());
}

function stepBy(frames) {
  setPlaying(false);
  scrubber.valueAsNumber += frames;
  return showFrame();
}

const open = coalesced(async () => {
  if (!isOpen("video-panel")) return;
  const flight = chosen()?.flight;
  recordings = await get("recordings");
  const option = (each) => el("option", { selected: each.flight === flight }, `${each.aircraft}, ${clock(each.start_utc_s)}`);
  chooser.replaceChildren(...recordings.map(option));
  byId("no-recordings").hidden = recordings.length > 0;
  byId("video").hidden = !recordings.length;
  if (!recordings.length || !isOpen("video-panel")) return;
  pickWith("video", jumpTo);
  await choose();
});

on("panel", () => {
  setPlaying(false);
  showFootprint([]);
  pickWith("video", null);
  shown = null;
  open();
});

on("second", () => recordings.length || open());

on("selected", ({ byOperator }) => {
  const contact = selected();
  const index = recordings.findIndex((each) => each.flight === contact?.flight);
  if (!byOperator || !isOpen("video-panel") || index < 0 || contact.lat === null) return;
  chooser.selectedIndex = index;
  choose(place(contact.lat, contact.lon));
});

chooser.onchange = () => choose();
scrubber.oninput = showFrame;
byId("video-back").onclick = () => stepBy(-STEP_FRAMES);
byId("video-on").onclick = () => stepBy(STEP_FRAMES);
byId("video-play").onclick = () => setPlaying(playTimer === null);
picture.onclick = ({ clientX, clientY }) => {
  setPlaying(false);
  const box = picture.getBoundingClientRect();
  const share = (px, side) => Math.min(1, Math.max(0, px / side));
  if (shown) setMark({ frame: shown.frame, across: share(clientX - box.left, box.width), down: share(clientY - box.top, box.height) });
};
byId("video-add").onclick = async () => {
  const wanted = mark;
  setMark(null);
  const contact = await send(`recordings/${shown.flight}/marks`, wanted);
  toast(`Added ${contact.label}.`);
  select(contact.id);
};
