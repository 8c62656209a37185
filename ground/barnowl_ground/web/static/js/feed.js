// The websocket that brings everything new, and the watch on its silence.

import { get } from "./api.js";
import { emit, receiveContacts, state } from "./state.js";

const SILENT_MS = 4000;
const RETRY_MS = 1000;

let socket;
let heardAtMs = performance.now();

function receive(update) {
  heardAtMs = performance.now();
  state.clockOffsetS = update.utc_s - Date.now() / 1000;
  state.aircraft = update.aircraft;
  if (update.hello) emit("hello", update.hello);
  if (update.hello || update.contacts?.length) receiveContacts(update.contacts, Boolean(update.hello));
  if (update.tracks?.length) emit("tracks", update.tracks);
  if (update.contacts) emit("stored", update);
  emit("live", update);
}

export function connect() {
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/live`);
  socket.onmessage = ({ target, data }) => {
    receive(JSON.parse(data));
    // Asking for each update keeps a slow tablet in the present, with no queue behind it.
    target.send("next");
  };
  socket.onclose = () => setTimeout(reconnect, RETRY_MS);
}

async function reconnect() {
  // A refused websocket gives no reason. A plain request does, and leads to the login page if that is the cause.
  await get("aircraft").catch(() => {});
  connect();
}

setInterval(() => {
  const silentMs = performance.now() - heardAtMs;
  if (silentMs > SILENT_MS) emit("silence", silentMs / 1000);
  emit("second");
}, 1000);
