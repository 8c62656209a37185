// Search segments: on the map, in their panel with each one's POD, and drawing or loading new ones.

import { coalesced, get, operator, request, send } from "./api.js";
import { ask, byId, el, refill, setText, toast } from "./dom.js";
import { include, L, labelled, map, pickWith, place, showAll } from "./map.js";
import { isOpen } from "./panels.js";
import { emit, on } from "./state.js";
import { percent } from "./words.js";

const MOST_LABELS = 40;
const FIGURES_EVERY_MS = 3000;
const STYLE = { color: "#cdd8e4", weight: 1.5, dashArray: "7 5", fill: false, interactive: false };

const outlines = L.layerGroup().addTo(map);
const sketch = L.polygon([], { ...STYLE, color: "#fff", fill: true }).addTo(map);
const firstCorner = L.circleMarker([0, 0], { radius: 4, color: "#fff", interactive: false });
let corners = [];
let segmentCount = 0;
let shownVersion = null;
let figuresAtMs = 0;

const loadOutlines = coalesced(async () => {
  const segments = await get("segments");
  segmentCount = segments.length;
  outlines.clearLayers();
  for (const { name, geometry } of segments) {
    const outline = L.geoJSON(geometry, { ...STYLE, coordsToLatLng: ([lon, lat]) => place(lat, lon) }).addTo(outlines);
    const bounds = outline.getBounds();
    include(bounds);
    if (segments.length <= MOST_LABELS) {
      const top = L.circleMarker([bounds.getNorth(), bounds.getCenter().lng], { stroke: false, fill: false, interactive: false });
      labelled(top, name).addTo(outlines);
    }
  }
  emit("segments", segments);
});

function segmentRow({ id, name, area_ha, pod }) {
  const remove = async () => {
    if ((await ask(`Remove the segment ${name}?`, "Remove")) !== null) await send(`segments/${id}`, {}, { method: "DELETE" });
  };
  const figures = el("small", {}, `${area_ha.toFixed(1)} ha · POD ${percent(pod)}`);
  return el("li", {}, el("span", {}, name, figures), el("button", { onclick: remove, ariaLabel: `Remove ${name}` }, "Remove"));
}

const loadFigures = coalesced(async () => {
  if (!isOpen("search-panel")) return;
  figuresAtMs = Infinity;
  const { cover_factor, assumptions, segments } = await get("coverage").finally(() => (figuresAtMs = performance.now()));
  if (document.activeElement !== byId("cover-percent")) byId("cover-percent").value = Math.round(100 * cover_factor);
  setText(byId("assumptions"), assumptions);
  refill(byId("segments"), segments, () => segments.map(segmentRow));
});

function setCorners(positions) {
  corners = positions;
  sketch.setLatLngs(corners);
  if (corners.length) firstCorner.setLatLng(corners[0]).addTo(map);
  else firstCorner.remove();
}

function setDrawing(drawing) {
  setCorners([]);
  byId("drawing").hidden = !drawing;
  map.doubleClickZoom[drawing ? "disable" : "enable"]();
  pickWith("drawing", drawing ? (position) => setCorners([...corners, position]) : null);
}

byId("draw").onclick = () => {
  byId("segment-name").value = `Segment ${segmentCount + 1}`;
  setDrawing(true);
};
byId("draw-back").onclick = () => setCorners(corners.slice(0, -1));
byId("draw-cancel").onclick = () => setDrawing(false);
byId("drawing").onsubmit = async (event) => {
  event.preventDefault();
  if (corners.length < 3) return toast("Click at least three corners on the map first.", true);
  const ring = [...corners, corners[0]].map((corner) => [corner.wrap().lng, corner.lat]);
  await send("segments", { name: byId("segment-name").value, geometry: { type: "Polygon", coordinates: [ring] } });
  setDrawing(false);
};

byId("load-segments").onclick = () => byId("segment-file").click();
byId("segment-file").onchange = async ({ target }) => {
  const [file] = target.files;
  if (!file) return;
  const query = new URLSearchParams({ name: file.name, who: operator() });
  const response = await request(`segments/file?${query}`, { method: "POST", body: file }).finally(() => (target.value = ""));
  const { added, notes } = await response.json();
  toast([`Loaded ${added.length} from ${file.name}.`, ...notes].join(" "), notes.length > 0);
  await loadOutlines();
  showAll();
};

byId("cover-percent").onchange = async ({ target }) => {
  if (!target.reportValidity()) return;
  await send("coverage", { cover_factor: target.value / 100 });
  await loadFigures();
};

on("stored", ({ segments_version }) => {
  if (segments_version !== shownVersion) loadOutlines();
  shownVersion = segments_version;
});
on("live", () => performance.now() - figuresAtMs > FIGURES_EVERY_MS && loadFigures());
on("segments", loadFigures);
on("panel", () => {
  setDrawing(false);
  loadFigures();
});
