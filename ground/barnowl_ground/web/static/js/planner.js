// Planning a flight over a segment or its gaps: the form, the preview on the map, and the mission files.

import { request } from "./api.js";
import { byId, colour, el } from "./dom.js";
import { L, map, placeAll } from "./map.js";
import { on } from "./state.js";
import { percent } from "./words.js";

const NUMBERS = ["focal_mm", "height_m", "speed_m_s", "battery_min", "aircraft"];

const form = byId("plan-form");
const fields = form.elements;
const preview = L.polyline([], { color: colour("good"), weight: 2, interactive: false }).addTo(map);

function clear() {
  for (const link of byId("plan-result").querySelectorAll("a")) URL.revokeObjectURL(link.href);
  byId("plan-result").replaceChildren();
  preview.setLatLngs([]);
}

function flightRow(flight, index) {
  const link = ([suffix, text]) =>
    el("a", { href: URL.createObjectURL(new Blob([text])), download: `search-${index + 1}${suffix}` }, suffix);
  const words = `Flight ${index + 1}, aircraft ${flight.aircraft}, ${Math.ceil(flight.minutes)} min`;
  return el("p.row", {}, words, Object.entries(flight.files).map(link));
}

function wishes() {
  const numbers = NUMBERS.filter((name) => fields[name].value).map((name) => [name, fields[name].valueAsNumber]);
  return {
    segment: fields.segment.value || null,
    gaps_only: fields.gaps_only.checked,
    launch: fields.launch.value,
    pod: fields.pod_percent.value / 100,
    ...Object.fromEntries(numbers),
  };
}

form.onsubmit = async (event) => {
  event.preventDefault();
  clear();
  event.submitter.disabled = true;
  const options = { method: "POST", body: JSON.stringify(wishes()), headers: { "Content-Type": "application/json" } };
  const { figures, notes, flights } = await (await request("plan", options).finally(() => (event.submitter.disabled = false))).json();
  preview.setLatLngs(flights.map((flight) => placeAll(flight.path)));
  const summary = `${figures.area_ha.toFixed(1)} ha, lines ${figures.spacing_m} m apart, expected POD ${percent(figures.expected_pod)}`;
  byId("plan-result").append(el("b", {}, summary), ...flights.map(flightRow), ...notes.map((note) => el("p.quiet", {}, note)));
  byId("plan-result").scrollIntoView({ block: "nearest" });
};
form.oninput = clear;

on("hello", ({ lens_is_set }) => {
  // The swath differs fourfold between lenses, so none is assumed.
  Object.assign(fields.focal_mm, { required: !lens_is_set, placeholder: lens_is_set ? "as set" : "" });
});

on("live", ({ launches }) => {
  // The latest take-off is offered until the operator types another.
  if (launches.length) fields.launch.defaultValue = launches.at(-1).map((degrees) => degrees.toFixed(5)).join(", ");
});

on("segments", (segments) => {
  const before = fields.segment.value;
  const option = ({ id, name }) => el("option", { value: id, selected: id === before }, name);
  fields.segment.replaceChildren(el("option", { value: "" }, "Every segment"), ...segments.map(option));
  form.hidden = !segments.length;
});
