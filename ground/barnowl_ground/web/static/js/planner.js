// Planning flights over a segment or its gaps: the form, the preview on the map, the mission files and the upload.

import { post, send } from "./api.js";
import { ask, byId, colour, el, setText } from "./dom.js";
import { include, L, labelled, map, placeAll, showAll } from "./map.js";
import { on } from "./state.js";
import { percent } from "./words.js";

const NUMBERS = ["focal_mm", "height_m", "speed_m_s", "battery_min", "aircraft"];
const STYLE = { color: colour("good"), weight: 2, interactive: false };

const form = byId("plan-form");
const fields = form.elements;
const preview = L.featureGroup().addTo(map);

function forget() {
  byId("plan-result").replaceChildren();
  preview.clearLayers();
}

function draw(flights) {
  flights.forEach((flight, index) => {
    const path = placeAll(flight.path);
    L.polyline(path, { ...STYLE, className: "planned" }).addTo(preview);
    const middle = L.circleMarker(path[path.length >> 1], { ...STYLE, radius: 2 });
    labelled(middle, `Flight ${index + 1}`).addTo(preview);
  });
  include(preview.getBounds());
  showAll();
}

function uploader({ id, upload_to }, number) {
  const outcome = el("p.outcome", { role: "status" });
  const upload = async () => {
    if ((await ask(`Replace the mission of the aircraft at ${upload_to} with flight ${number}?`, "Upload")) === null) return;
    button.disabled = true;
    setText(outcome, "Uploading, then reading it back…");
    // It stays beside its flight, where a toast would vanish before the pilot asks.
    const words = await send(`plans/${id}/${number}/upload`).then(
      ({ items }) => `✓ Uploaded ${items} items, and read them back the same.`,
      ({ message }) => `✕ ${message}`,
    );
    setText(outcome, words);
    button.disabled = false;
  };
  const button = el("button", { onclick: upload, ariaLabel: `Upload flight ${number}` }, "Upload");
  return [button, outcome];
}

function flightRow(plan, flight, number) {
  const links = Object.entries(flight.files).map(([suffix, href]) => el("a.button", { href, download: "" }, suffix));
  const words = el("p", {}, el("b", {}, `Flight ${number}`), `: aircraft ${flight.aircraft}, ${Math.ceil(flight.minutes)} min`);
  return el("div.row.flight", {}, words, links, plan.upload_to && uploader(plan, number));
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
  forget();
  Object.assign(byId("plan"), { disabled: true, textContent: "Planning…" });
  const plan = await post("plans", wishes()).finally(() => Object.assign(byId("plan"), { disabled: false, textContent: "Plan" }));
  const { area_ha, spacing_m, expected_pod } = plan.figures;
  const notes = plan.upload_to ? plan.notes : [...plan.notes, "To upload from here, start barnowl ground with --upload ADDRESS."];
  byId("plan-result").replaceChildren(
    el("b", {}, `${area_ha.toFixed(1)} ha, lines ${spacing_m} m apart, expected POD ${percent(expected_pod)}`),
    ...notes.map((note) => el("p.note", {}, note)),
    ...plan.flights.map((flight, index) => flightRow(plan, flight, index + 1)),
  );
  byId("plan-result").scrollIntoView({ block: "nearest" });
  draw(plan.flights);
};
form.oninput = form.onreset = forget;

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
  byId("nothing-to-plan").hidden = segments.length > 0;
});
