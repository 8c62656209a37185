// Requests to the ground station. A failure throws, and main.js shows what nobody catches.

import { byId } from "./dom.js";

export async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The ground station does not answer, so that was not done.");
  });
  if (response.status === 401) location.assign("/login");
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response;
}

export const get = async (path) => (await request(path)).json();

export const operator = () => byId("operator").value.trim() || "Operator";

export async function send(path, fields = {}, method = "POST") {
  const body = JSON.stringify({ who: operator(), ...fields });
  return (await request(path, { method, body, headers: { "Content-Type": "application/json" } })).json();
}

export const mediaUrl = (contact, name, role = name) => `/api/contacts/${contact.id}/${name}?v=${contact.media[role]}`;

/** Runs `job` one at a time. Calls made meanwhile become one more run, so the last one is never lost. */
export function coalesced(job) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await job();
      }
    } finally {
      running = false;
    }
  };
}
