// The feed that brings everything new, and the watch on its silence.

import { pause, request } from "./api.js";
import { emit, receiveContacts, state } from "./state.js";

const SILENT_MS = 4000;
/** A socket that Wi-Fi has cut stays open for minutes, so a quiet one is replaced. */
const QUIET_SOCKET_MS = 3000;
const RETRY_MS = 300;
const POLL_TIMEOUT_MS = 20000;

let cursor = "";
let heardAtMs = performance.now();

function receive(update) {
  heardAtMs = performance.now();
  cursor = `run=${update.run}&since=${update.change}`;
  state.clockOffsetS = update.utc_s - Date.now() / 1000;
  state.aircraft = update.aircraft;
  if (update.hello) emit("hello", update.hello);
  if (update.hello || update.contacts?.length) receiveContacts(update.contacts, Boolean(update.hello));
  if (update.tracks?.length) emit("tracks", update.tracks);
  if (update.contacts) emit("stored", update);
  emit("live", update);
}

/** Resolves when the socket has closed or gone quiet. */
function listen() {
  return new Promise((resolve) => {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/live?${cursor}`);
    const end = () => {
      socket.onmessage = socket.onclose = null;
      socket.close();
      resolve();
    };
    let timer = setTimeout(end, QUIET_SOCKET_MS);
    socket.onclose = end;
    socket.onmessage = ({ data }) => {
      clearTimeout(timer);
      timer = setTimeout(end, QUIET_SOCKET_MS);
      receive(JSON.parse(data));
      // Asking for each update keeps a slow tablet in the present, with no queue behind it.
      socket.send("next");
    };
  });
}

/** A plain request comes before each socket. It leads to the login page if need be, and it keeps an iPad up to date,
 * which opens no socket to a self-signed server. */
export async function connect() {
  for (;;) {
    const asked = request(`live?${cursor}`, { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) });
    const update = await asked.then((response) => response.json()).catch(() => null);
    if (update) {
      receive(update);
      await listen();
    }
    await pause(RETRY_MS);
  }
}

setInterval(() => {
  const silentMs = performance.now() - heardAtMs;
  if (silentMs > SILENT_MS) emit("silence", silentMs / 1000);
  emit("second");
}, 1000);
