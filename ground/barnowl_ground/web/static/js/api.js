// Requests to the ground station. A failure throws, and main.js shows what nobody catches.

import { byId } from "./dom.js";

/** Its message is meant for the operator. */
export class Refusal extends Error {}

export async function request(path, options) {
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Refusal("The ground station does not answer, so that may not have been done.");
  });
  if (response.status === 401) location.assign("/login");
  if (!response.ok) throw new Refusal((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response;
}

export const get = async (path) => (await request(path)).json();

export const operator = () => byId("operator").value.trim() || "Operator";

export async function post(path, fields, options = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", body: JSON.stringify(fields), headers, ...options })).json();
}

/** A change, in the operator's name. */
export const send = (path, fields = {}, options = {}) => post(path, { who: operator(), ...fields }, options);

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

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
