// Starts the page. Each module wires itself to the events in state.js.

import "./aircraft.js";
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
import { byId, setText, toast } from "./dom.js";
import { connect } from "./feed.js";
import { nowUtcS, on, state } from "./state.js";
import { clock } from "./words.js";

const operator = byId("operator");

on("hello", (hello) => {
  setText(byId("incident"), hello.incident);
  operator.value ||= localStorage.getItem("operator") || hello.operator;
});

on("live", () => {
  setText(byId("clock"), clock(nowUtcS()));
  byId("simulated").hidden = !state.aircraft.some((craft) => craft.simulated) && !state.ordered.some((contact) => contact.simulated);
});

operator.onchange = () => localStorage.setItem("operator", operator.value);
operator.onkeydown = ({ key }) => key === "Enter" && operator.blur();
addEventListener("unhandledrejection", ({ reason }) => toast(reason.message, true));
connect();
