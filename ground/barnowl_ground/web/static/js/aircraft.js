// Each aircraft: its card, and its arrow, footprint and launch point on the map. Other traffic too.

import { send } from "./api.js";
import { byId, colour, el, refill, setText, syncChildren, toast } from "./dom.js";
import { include, L, map, place, placeAll } from "./map.js";
import { on } from "./state.js";
import { age } from "./words.js";

const MOST_OPEN_CARDS = 2;
const PREVIEW_EVERY_MS = 1000;
const BY_NAME = new Intl.Collator([], { numeric: true });
const FOOTPRINT_STYLE = { color: colour("accent"), weight: 1, fillOpacity: 0.15, interactive: false };

const symbols = new Map();
const footprints = L.polygon([], { ...FOOTPRINT_STYLE, fillRule: "nonzero" }).addTo(map);

function showSymbols(wanted) {
  for (const [key, marker] of symbols) {
    if (wanted.some((symbol) => symbol.key === key)) continue;
    marker.remove();
    symbols.delete(key);
  }
  for (const { key, kind, lat, lon, heading_deg, text } of wanted) {
    if (!symbols.has(key)) {
      const icon = L.divIcon({ html: el("div", {}, el("i"), el("span")), className: "", iconSize: [24, 24] });
      symbols.set(key, L.marker(place(lat, lon), { icon, pane: "symbols", interactive: false, keyboard: false }).addTo(map));
    }
    const node = symbols.get(key).setLatLng(place(lat, lon)).getElement().firstChild;
    node.className = `craft ${kind}`;
    node.firstChild.style.rotate = `${heading_deg ?? 0}deg`;
    setText(node.lastChild, text);
    if (kind !== "traffic") include(place(lat, lon));
  }
}

function symbolOf({ name, old, age_s, where }) {
  return { key: `craft ${name}`, kind: old ? "old" : "", text: old ? `${name}, ${age(age_s)} ago` : name, ...where };
}

function createCard(craft, count) {
  const resume = async () => {
    await send(`aircraft/${craft.name}/resume`);
    toast(`Asked ${craft.name} to go back to its search.`);
  };
  return el(
    "details.card",
    { open: count <= MOST_OPEN_CARDS },
    el("summary", {}, el("b", {}, craft.name), el("span.link"), el("span.figures"), el("span.trouble.bad")),
    el("img", { alt: `Live thermal view from ${craft.name}`, hidden: true }),
    el("ul"),
    el("button", { onclick: resume, hidden: true }, "Stop looking closer"),
  );
}

function updateCard(card, craft) {
  const [link, preview] = [card.querySelector(".link"), card.querySelector("img")];
  card.classList.toggle("old", craft.old);
  link.classList.toggle("bad", craft.old);
  setText(link, craft.old ? `Silent ${age(craft.age_s)}` : craft.route === "radio" ? `Radio, ${age(craft.age_s)}` : "Live");
  refill(card.querySelector(".figures"), craft.figures, () => craft.figures.map((figure) => el("span", {}, figure)));
  const stop = card.querySelector("button");
  if (craft.looking_closer && stop.hidden) card.open = true;
  stop.hidden = !craft.looking_closer;
  const troubles = craft.health.filter((line) => !line.good).map((line) => `✕ ${line.name}`);
  setText(card.querySelector(".trouble"), card.open ? "" : troubles.join(" "));
  if (!card.open) return;
  const row = (line) => el(line.good ? "li.good" : "li.bad", {}, el("span", {}, line.name), el("span", {}, line.text));
  refill(card.querySelector("ul"), craft.health, () => craft.health.map(row));
  preview.hidden = !craft.has_preview;
  if (craft.has_preview && preview.complete) {
    const path = `/api/aircraft/${craft.name}/preview?v=${Math.floor(Date.now() / PREVIEW_EVERY_MS)}`;
    if (preview.getAttribute("src") !== path) preview.src = path;
  }
}

on("live", ({ aircraft, launches, traffic }) => {
  aircraft.sort((one, other) => BY_NAME.compare(one.name, other.name));
  syncChildren(byId("aircraft"), aircraft, (craft) => craft.name, (craft) => createCard(craft, aircraft.length), updateCard);
  const others = traffic.map((other) => ({ ...other, key: `traffic ${other.icao}`, kind: "traffic" }));
  const homes = launches.map(([lat, lon]) => ({ key: `launch ${lat} ${lon}`, kind: "launch", text: "Launch", lat, lon }));
  showSymbols([...aircraft.filter((craft) => craft.where).map(symbolOf), ...homes, ...others]);
  const seeing = aircraft.filter((craft) => !craft.old && craft.where?.footprint);
  footprints.setLatLngs(seeing.map((craft) => [placeAll(craft.where.footprint)]));
});
