// Alarms and warnings across the top. An alarm sounds until it is silenced or ends; a warning sounds once.

import { byId, el, setText, syncChildren } from "./dom.js";
import { play } from "./sound.js";
import { on } from "./state.js";
import { age } from "./words.js";

const SIGNS = { alarm: "⚠\uFE0E", warning: "!", notice: "ⓘ" };
const REPEAT_MS = 3000;

let soundedAtMs = 0;
let lastAlerts = [];

const sounding = () => byId("banners").querySelectorAll(".alarm button");

export const silence = () => sounding().forEach((button) => button.remove());

function create(alert) {
  const button = el("button", {}, alert.level === "alarm" ? "Silence" : "Hide");
  const banner = el(`div.banner.${alert.level}`, {}, el("b", {}, SIGNS[alert.level]), el("span"), button);
  button.onclick = () => (alert.level === "alarm" ? button.remove() : (banner.hidden = true));
  if (alert.level === "warning") play("warning");
  if (alert.level === "alarm") soundedAtMs = -Infinity;
  return banner;
}

function show(alerts) {
  const keyOf = (alert) => `${alert.level} ${alert.key}`;
  syncChildren(byId("banners"), alerts, keyOf, create, (banner, alert) => setText(banner.children[1], alert.text));
  // Not on a timer, which a browser slows to once a minute behind another window.
  if (performance.now() - soundedAtMs > REPEAT_MS && sounding().length) {
    soundedAtMs = performance.now();
    play("alarm");
  }
}

on("live", ({ alerts }) => {
  document.body.classList.remove("offline");
  lastAlerts = alerts;
  show(alerts);
});

on("silence", (silentS) => {
  document.body.classList.add("offline");
  const text = `No word from the ground station for ${age(silentS)}. This screen is out of date.`;
  show([{ key: "station", level: "alarm", text }, ...lastAlerts]);
});
