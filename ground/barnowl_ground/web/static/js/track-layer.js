// The flown tracks.

import { canvasLayer, toWorld } from "./canvas-layer.js";
import { include, placeAll } from "./map.js";
import { on } from "./state.js";

const SHORTEST_STEP_PX = 2;
/** Drawing a whole night of tracks takes a while, so new ones wait for at most this share of the time. */
const DRAWING_SHARE = 0.05;

const pieces = new Map();
let nextDrawMs = 0;
let stale = false;

function trace(context, view, line) {
  let [lastX, lastY] = [view.x(line[0].x), view.y(line[0].y)];
  context.moveTo(lastX, lastY);
  for (const point of line) {
    const [x, y] = [view.x(point.x), view.y(point.y)];
    if (Math.abs(x - lastX) + Math.abs(y - lastY) < SHORTEST_STEP_PX && point !== line.at(-1)) continue;
    context.lineTo(x, y);
    [lastX, lastY] = [x, y];
  }
}

const redraw = canvasLayer("tracks", (context, view) => {
  const startMs = performance.now();
  // Browsers draw lines of one device pixel many times faster than wider ones.
  Object.assign(context, { strokeStyle: "#5aa2dc", lineWidth: pieces.size > 40 ? 1 / devicePixelRatio : 1.4 });
  for (const lines of pieces.values()) {
    context.beginPath();
    for (const line of lines) trace(context, view, line);
    context.stroke();
  }
  nextDrawMs = startMs + Math.max(2 * pieces.size, (performance.now() - startMs) / DRAWING_SHARE);
});

on("hello", () => {
  pieces.clear();
  [nextDrawMs, stale] = [0, true];
});

on("tracks", (arrived) => {
  for (const piece of arrived) {
    const lines = piece.lines.map(placeAll);
    lines.forEach(include);
    pieces.set(piece.id, lines.map((line) => line.map(toWorld)));
  }
  stale = true;
});

on("live", () => {
  if (!stale || performance.now() < nextDrawMs) return;
  stale = false;
  redraw();
});
