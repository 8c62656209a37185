// The contacts on the map: a shape for the state, the 95 % circle, and a label where there is room.

import { canvasLayer, currentView, drawLabel, toWorld } from "./canvas-layer.js";
import { colour } from "./dom.js";
import { include, map, pickers, place, reveal } from "./map.js";
import { emit, isUnopened, on, select, selected, state } from "./state.js";
import { STATE_WORDS } from "./words.js";

const WORLD_PX_PER_M = 256 / 40075017;
const REACH_PX = 22;
/** With more in view, only the most urgent are drawn in full, and the rest as dots. */
const MOST_IN_FULL = 150;
const COLOURS = Object.fromEntries(Object.keys(STATE_WORDS).map((name) => [name, colour(name)]));
const SHAPES = {
  new: new Path2D("M0-8 8 0 0 8-8 0Z"),
  reopened: new Path2D("M0-9 8 6-8 6Z"),
  confirmed: new Path2D("M-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0"),
  dismissed: new Path2D("M-4-6 0-2 4-6 6-4 2 0 6 4 4 6 0 2-4 6-6 4-2 0-6-4Z"),
};
const RAYS = new Path2D("M0-13v-7M0 13v7M9-9l5-5M-9 9l-5 5M9 9l5 5M-9-9l-5-5");
const FONT = `700 13px ${getComputedStyle(document.body).fontFamily}`;

function locate(contact) {
  const position = place(contact.lat, contact.lon);
  const radius = ((contact.radius_m ?? 0) * WORLD_PX_PER_M) / Math.cos((contact.lat * Math.PI) / 180);
  contact.world = { ...toWorld(position), radius };
  include(position);
}

function inView(view) {
  const marks = [];
  for (const contact of state.ordered) {
    if (!contact.world) continue;
    const [x, y, radius] = [view.x(contact.world.x), view.y(contact.world.y), contact.world.radius * view.scale];
    const margin = radius + REACH_PX;
    if (x > -margin && y > -margin && x < view.width + margin && y < view.height + margin) {
      marks.push({ contact, x, y, radius });
    }
  }
  return marks;
}

function drawMark(context, { contact, x, y, radius }) {
  const fill = COLOURS[contact.state];
  context.save();
  context.translate(x, y);
  Object.assign(context, { strokeStyle: fill, fillStyle: `${fill}22`, lineWidth: 1.5 });
  context.globalAlpha = contact.state === "dismissed" ? 0.6 : 1;
  context.setLineDash(contact.evidence === "sound" ? [6, 5] : []);
  context.beginPath();
  context.arc(0, 0, radius, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
  context.setLineDash([]);
  Object.assign(context, { strokeStyle: "#0a0e13", fillStyle: fill, lineWidth: 3 });
  context.stroke(SHAPES[contact.state]);
  context.fill(SHAPES[contact.state]);
  if (isUnopened(contact)) {
    Object.assign(context, { strokeStyle: fill, lineWidth: 2 });
    context.stroke(RAYS);
  }
  if (contact.id === state.selectedId) {
    Object.assign(context, { strokeStyle: "#fff", lineWidth: 2 });
    context.stroke(new Path2D("M-14-7v-7h7M7-14h7v7M14 7v7h-7M-7 14h-7v-7"));
  }
  context.restore();
}

function drawLabels(context, marks) {
  const taken = marks.map(({ x, y }) => ({ left: x - 8, right: x + 8, y }));
  context.font = FONT;
  for (const { contact, x, y } of marks) {
    const { width } = context.measureText(contact.label);
    const isFree = (left) => taken.every((box) => left > box.right || left + width < box.left || Math.abs(box.y - y) > 14);
    const left = [x + 17, x - 17 - width].find(isFree) ?? (contact.id === state.selectedId ? x + 17 : undefined);
    if (left === undefined) continue;
    taken.push({ left, right: left + width, y });
    drawLabel(context, contact.label, left, y + 5, COLOURS[contact.state]);
  }
}

const redraw = canvasLayer("contacts", (context, view) => {
  const marks = inView(view);
  const prominence = ({ contact }) => (contact.id === state.selectedId ? 2 : Number(isUnopened(contact)));
  marks.sort((one, other) => prominence(other) - prominence(one));
  for (const { contact, x, y } of marks.slice(MOST_IN_FULL).reverse()) {
    context.fillStyle = COLOURS[contact.state];
    context.fillRect(Math.round(x) - 1, Math.round(y) - 1, 3, 3);
  }
  const inFull = marks.slice(0, MOST_IN_FULL);
  for (const mark of [...inFull].reverse()) drawMark(context, mark);
  drawLabels(context, inFull);
});

on("contacts", () => {
  for (const contact of state.ordered) {
    if (!contact.world && contact.lat !== null && contact.lon !== null) locate(contact);
  }
  redraw();
});

on("selected", (how) => {
  const contact = selected();
  if (how.byOperator && contact?.world) reveal(place(contact.lat, contact.lon));
  redraw();
});

map.on("click", ({ containerPoint, latlng }) => {
  if (pickers.size) return pickers.forEach((handler) => handler(latlng));
  const distance = ({ x, y }) => Math.hypot(x - containerPoint.x, y - containerPoint.y);
  const [nearest] = inView(currentView()).sort((one, other) => distance(one) - distance(other));
  if (nearest && distance(nearest) < REACH_PX) select(nearest.contact.id);
  else emit("ground", latlng);
});
