// Requests to the daemon. A failure becomes an Error with the daemon's message.

import { queryOf } from "./address.js";

const PATIENCE_MS = 60_000;

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The daemon does not answer.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) throw new Error("Open the link that `sla serve` printed.");
  const body = await response.json().catch(() => ({}));
  throw new Error(body.detail ?? `the daemon answered with status ${response.status}`);
}

export const apiUrl = (name, values = {}) => `api/${name}${queryOf(values)}`;
const get = (path) => request(path, { signal: AbortSignal.timeout(PATIENCE_MS) });
export const api = (name, values) => get(apiUrl(name, values));
export const feed = (name, values = {}) => get(`feeds/${name}${queryOf(values)}`);

export function post(name, body) {
  const headers = { "content-type": "application/json" };
  return request(apiUrl(name), { method: "POST", headers, body: JSON.stringify(body) });
}
