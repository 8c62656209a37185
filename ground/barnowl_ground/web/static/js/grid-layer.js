// USNG grid lines, so that a map with no base can still be read and talked about.

import { coalesced, get } from "./api.js";
import { canvasLayer, drawLabel, toWorld } from "./canvas-layer.js";
import { byId, setText } from "./dom.js";
import { map } from "./map.js";
import { on } from "./state.js";

const LABEL_GAP_PX = 64;
const LABEL_COLOUR = "#8494a6";

let lines = [];

/** Where a line meets the screen's bottom edge, for an easting, or its left edge, for a northing. */
function labelPosition({ label, points }, view) {
  const [from, to] = [points[0], points.at(-1)].map(({ x, y }) => ({ x: view.x(x), y: view.y(y) }));
  if (label.endsWith("N")) return [4, from.y - (from.x * (to.y - from.y)) / (to.x - from.x) - 3];
  return [from.x + ((view.height - from.y) * (to.x - from.x)) / (to.y - from.y) + 3, view.height - 4];
}

const redraw = canvasLayer("grid", (context, view) => {
  Object.assign(context, { strokeStyle: "#8494a630", lineWidth: 1, font: "11px sans-serif" });
  context.beginPath();
  for (const { points } of lines) {
    points.forEach(({ x, y }, index) => context[index ? "lineTo" : "moveTo"](view.x(x), view.y(y)));
  }
  context.stroke();
  let last = [-Infinity, 0];
  for (const line of lines) {
    const [x, y] = labelPosition(line, view);
    const overScale = x < 170 && y > view.height - 60;
    if (overScale || Math.hypot(x - last[0], y - last[1]) < LABEL_GAP_PX) continue;
    drawLabel(context, line.label, x, y, LABEL_COLOUR);
    last = [x, y];
  }
});

const load = coalesced(async () => {
  const view = map.getBounds();
  const query = new URLSearchParams({ south: view.getSouth(), west: view.getWest(), north: view.getNorth(), east: view.getEast() });
  lines = (await get(`grid?${query}`).catch(() => [])).map(({ label, lat_lon }) => ({ label, points: lat_lon.map(toWorld) }));
  const spacingM = lines.length > 1 && (parseInt(lines[1].label) - parseInt(lines[0].label) + 100000) % 100000;
  setText(byId("grid-label"), spacingM ? `USNG grid, ${spacingM} m` : "");
  redraw();
});

map.on("moveend", load);
on("hello", load);
