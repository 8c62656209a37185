// The Leaflet map, its base layers, and keeping things in view.

import { leaflet as L } from "/leaflet/index.js";
import { byId, el } from "./dom.js";
import { on } from "./state.js";

export { L };

const MAX_ZOOM = 22;
const CLOSEST_FIT_ZOOM = 19;
const FOUND_ZOOM = 17;

export const map = L.map("map", {
  center: [20, 0],
  zoom: 2,
  minZoom: 2,
  maxZoom: MAX_ZOOM,
  zoomSnap: 0.125,
  zoomAnimation: false,
  fadeAnimation: false,
  zoomControl: false,
});
map.attributionControl.setPrefix(false);
L.control.zoom({ position: "topright" }).addTo(map);
L.control.scale({ maxWidth: 140 }).addTo(map);
for (const [name, zIndex] of Object.entries({ grid: 300, coverage: 320, tracks: 340, symbols: 440, contacts: 450 })) {
  map.createPane(name).style.zIndex = zIndex;
}

let anchorLon = null;

/** A position on the same copy of the world as the first one, so that a search may straddle the antimeridian. */
export function place(lat, lon) {
  anchorLon ??= lon;
  return L.latLng(lat, lon + 360 * Math.round((anchorLon - lon) / 360));
}

export const placeAll = (pairs) => pairs.map(([lat, lon]) => place(lat, lon));

export const labelled = (layer, text) =>
  layer.bindTooltip(el("span", {}, text), { permanent: true, direction: "top", className: "map-label" });

const everything = L.latLngBounds([]);
let following = true;
let fitted = null;

/** The view grows to hold all that is included, until the operator moves the map. */
export function include(positionOrBounds) {
  everything.extend(positionOrBounds);
}

/** The aircraft cards, or an open panel, cover the left of the map. */
function coveredPx() {
  const cover = document.querySelector(".panel:not([hidden])") ?? byId("aircraft");
  return Math.min(cover.offsetWidth, 0.6 * map.getSize().x);
}

function fit() {
  if (!everything.isValid()) return;
  fitted = everything.pad(0.08).extend(everything.getCenter().toBounds(60));
  map.fitBounds(fitted, { paddingTopLeft: [coveredPx() + 24, 8], paddingBottomRight: [10, 44], maxZoom: CLOSEST_FIT_ZOOM, animate: false });
}

export function showAll() {
  following = true;
  fit();
}

export function reveal(position) {
  if (following && fitted?.contains(position)) return;
  map.panInside(position, { paddingTopLeft: [coveredPx() + 50, 60], padding: [60, 60], animate: false });
}

export function centreOn(position) {
  following = false;
  map.setView(position, Math.max(map.getZoom(), FOUND_ZOOM), { animate: false });
}

/** While a tool is picking, clicks on the map go to it and select no contact. */
export const pickers = new Map();

export function pickWith(tool, handler) {
  if (handler) pickers.set(tool, handler);
  else pickers.delete(tool);
  byId("map").classList.toggle("picking", pickers.size > 0);
}

const basemaps = L.layerGroup().addTo(map);

on("hello", (hello) => {
  basemaps.clearLayers();
  for (const { url, min_zoom, max_zoom, bounds, attribution } of hello.basemaps) {
    const options = { minZoom: min_zoom, maxNativeZoom: max_zoom, maxZoom: MAX_ZOOM, className: "basemap" };
    // Leaflet takes an attribution as HTML, and this one comes from a file.
    L.tileLayer(url, { ...options, attribution: el("span", {}, attribution).innerHTML }).addTo(basemaps);
    if (bounds && !everything.isValid()) map.fitBounds(bounds, { animate: false });
  }
});

on("panel", () => following && fit());
on("live", () => {
  if (following && !pickers.size && everything.isValid() && !fitted?.contains(everything)) fit();
});

const stopFollowing = () => (following = false);
map.on("dragstart dblclick keydown", ({ originalEvent }) => {
  if (!originalEvent?.key || /^(Arrow|[-+=])/.test(originalEvent.key)) stopFollowing();
});
byId("map").addEventListener("wheel", stopFollowing, { passive: true });
byId("map").addEventListener("touchmove", stopFollowing, { passive: true });
document.querySelector(".leaflet-control-zoom").addEventListener("pointerdown", stopFollowing);
byId("fit").onclick = showAll;
new ResizeObserver(() => {
  map.invalidateSize({ animate: false });
  if (following) fit();
}).observe(byId("map"));
