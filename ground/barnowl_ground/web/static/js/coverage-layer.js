// The probability of detection, as tiles that are refreshed in place.

import { byId, el } from "./dom.js";
import { L, map } from "./map.js";
import { on } from "./state.js";

const REFRESH_MS = 2000;
const OPACITY = 0.7;

const urlOf = (version) => `/api/coverage/{z}/{x}/{y}?v=${version}`;
const layer = L.tileLayer(urlOf(0), { pane: "coverage", maxZoom: map.getMaxZoom(), opacity: OPACITY, keepBuffer: 0 });
let shownVersion = null;
let refreshedAtMs = -Infinity;

function show() {
  const wanted = byId("show-coverage").checked;
  byId("coverage-key").hidden = !wanted;
  if (wanted) layer.addTo(map);
  else layer.remove();
}

on("hello", ({ coverage_legend }) => {
  const swatch = ([label, colour]) => {
    const node = el("span", {}, label);
    node.style.background = `color-mix(in srgb, ${colour} ${60 * OPACITY}%, transparent)`;
    return node;
  };
  byId("coverage-key").replaceChildren(...coverage_legend.map(swatch));
});

on("live", ({ coverage_version }) => {
  if (coverage_version === shownVersion || layer.isLoading() || performance.now() - refreshedAtMs < REFRESH_MS) return;
  [shownVersion, refreshedAtMs] = [coverage_version, performance.now()];
  // An image keeps its old picture until the new one has loaded, where Leaflet's own redraw would blink.
  layer.setUrl(urlOf(coverage_version), true);
  for (const tile of map.getPane("coverage").querySelectorAll("img")) {
    tile.src = tile.src.replace(/v=\d+$/, `v=${coverage_version}`);
  }
  show();
});

byId("show-coverage").onchange = show;
