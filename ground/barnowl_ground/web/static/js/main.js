// Starts the page. Each module wires itself to the events in state.js.

import "./aircraft.js";
import "./arrivals.js";
import "./banners.js";
import "./contact-layer.js";
import "./contact-list.js";
import "./coverage-layer.js";
import "./grid-layer.js";
import "./keys.js";
import "./planner.js";
import "./segments.js";
import "./track-layer.js";
import "./video.js";
import { Refusal } from "./api.js";
import { byId, setText, toast } from "./dom.js";
import { connect } from "./feed.js";
import { nowUtcS, on, state } from "./state.js";
import { clock } from "./words.js";

const operator = byId("operator");
let incident = null;
let nameKey;

on("hello", (hello) => {
  // Nothing of one search may linger on the map of the next.
  if ((incident ??= hello.incident) !== hello.incident) location.reload();
  // A name typed here is kept until someone else logs in.
  nameKey = `operator ${hello.operator}`;
  setText(byId("incident"), hello.incident);
  operator.value ||= localStorage.getItem(nameKey) || hello.operator;
});

on("live", () => {
  setText(byId("clock"), clock(nowUtcS()));
  byId("simulated").hidden = !state.aircraft.some((craft) => craft.simulated) && !state.ordered.some((contact) => contact.simulated);
});

operator.onchange = () => localStorage.setItem(nameKey, operator.value);
operator.onkeydown = ({ key }) => key === "Enter" && operator.blur();
addEventListener("unhandledrejection", (event) => {
  toast(event.reason.message, true);
  if (event.reason instanceof Refusal) event.preventDefault();
});

// A tablet that sleeps sounds no alarm.
const stayAwake = () => navigator.wakeLock?.request("screen").catch(() => {});
document.addEventListener("visibilitychange", stayAwake);
addEventListener("click", stayAwake, { once: true });
connect();
