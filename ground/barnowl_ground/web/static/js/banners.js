// Alarms and warnings across the top. An alarm sounds until it is silenced or ends; a warning sounds once.

import { byId, el, setText, syncChildren } from "./dom.js";
import { play } from "./sound.js";
import { on } from "./state.js";
import { age } from "./words.js";

const SIGNS = { alarm: "⚠\uFE0E", warning: "!", notice: "ⓘ" };
const REPEAT_S = 3;

let seconds = 0;
let lastAlerts = [];

function create(alert) {
  const button = el("button", {}, alert.level === "alarm" ? "Silence" : "Hide");
  const banner = el(`div.banner.${alert.level}`, {}, el("b", {}, SIGNS[alert.level]), el("span"), button);
  button.onclick = () => (alert.level === "alarm" ? button.remove() : (banner.hidden = true));
  if (alert.level !== "notice") play(alert.level);
  return banner;
}

function show(alerts) {
  const keyOf = (alert) => `${alert.level} ${alert.key}`;
  syncChildren(byId("banners"), alerts, keyOf, create, (banner, alert) => setText(banner.children[1], alert.text));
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

on("second", () => {
  if (++seconds % REPEAT_S === 0 && byId("banners").querySelector(".alarm button")) play("alarm");
});
