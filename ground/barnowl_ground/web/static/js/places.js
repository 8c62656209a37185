// Any place on the map: its position and POD at a click, and finding a contact or a position heard on the radio.

import { get } from "./api.js";
import { copyButton } from "./contact-detail.js";
import { ask, byId, el, toast } from "./dom.js";
import { centreOn, L, map, place } from "./map.js";
import { on, select, state } from "./state.js";
import { percent } from "./words.js";

const popup = L.popup({ closeButton: false, minWidth: 330, maxWidth: 360, autoPanPadding: [8, 8], closeOnClick: false });

async function describe(text) {
  const { lat, lon, formats, pod } = await get(`place?${new URLSearchParams({ position: text })}`);
  const searched = pod > 0 ? `POD here ${percent(pod)}` : "Not searched";
  const lines = Object.entries(formats).map((format) => copyButton("", ...format));
  return popup.setLatLng(place(lat, lon)).setContent(el("div.position", {}, lines, el("p.quiet", {}, `${searched} · WGS84`)));
}

export async function find() {
  const text = (await ask("Find a contact (C12), or a position in USNG or degrees", "Find", { maxLength: 100 }))?.trim();
  if (!text) return;
  const [, serial] = text.match(/^c?\s*(\d+)$/i) ?? [];
  if (serial === undefined) {
    centreOn((await describe(text)).getLatLng());
    return popup.openOn(map);
  }
  const contact = state.ordered.find((each) => each.label === `C${Number(serial)}`);
  if (!contact) return toast(`There is no C${serial} in the list. If it proved to be another contact, the log says which.`, true);
  select(contact.id);
  if (contact.world) centreOn(place(contact.lat, contact.lon));
}

on("ground", async (position) => {
  if (popup.isOpen()) return popup.close();
  const { lat, lng } = position.wrap();
  (await describe(`${lat.toFixed(7)}, ${lng.toFixed(7)}`)).openOn(map);
});
on("selected", () => popup.close());
on("panel", () => popup.close());
byId("find").onclick = find;
