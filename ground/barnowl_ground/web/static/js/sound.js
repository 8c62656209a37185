// Tones. A browser stays mute until its first click or key, and the button says so.

import { byId } from "./dom.js";
import { on } from "./state.js";

const TUNES_HZ = { contact: [880, 1320], warning: [440, 440], alarm: [960, 640, 960, 640] };
const NOTE_S = 0.16;

const audio = new AudioContext();
let muted = false;
let busyUntilS = 0;

export function play(tune) {
  if (muted || audio.state !== "running" || busyUntilS > audio.currentTime + 1) return;
  for (const frequency of TUNES_HZ[tune]) {
    const startS = Math.max(audio.currentTime, busyUntilS);
    const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio, { gain: 0 })];
    volume.gain.setTargetAtTime(0.3, startS, 0.005);
    volume.gain.setTargetAtTime(0, startS + 0.7 * NOTE_S, 0.01);
    tone.connect(volume).connect(audio.destination);
    tone.start(startS);
    busyUntilS = startS + NOTE_S;
    tone.stop(busyUntilS);
  }
}

function show() {
  const text = audio.state !== "running" ? "Turn sound on" : muted ? "Sound off" : "Sound on";
  Object.assign(byId("sound"), { textContent: text, className: text === "Sound on" ? "" : "off" });
}

byId("sound").onclick = async () => {
  muted = audio.state === "running" && !muted;
  await audio.resume();
  show();
  play("contact");
};
addEventListener("click", () => audio.resume());
addEventListener("keyup", () => audio.resume());
audio.onstatechange = show;
on("news", () => play("contact"));
show();
