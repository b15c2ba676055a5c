// Calls the API with the sign-in's cookie.

import { h } from "./dom.js";

export const user = { signIn: null, onSignedOut() {} };
export const may = (role) => [role, "admin"].includes(user.signIn.role);

const BUSY_TRIES = 5;
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function send(method, path, { query = {}, json, body, headers = {} } = {}) {
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const request = { method, body: json ? JSON.stringify(json) : body, headers: { accept: "application/json", ...headers } };
  if (json) request.headers["content-type"] = "application/json";
  if (method !== "GET" && user.signIn) request.headers["x-csrf-token"] = user.signIn.csrf_token;
  for (let tries = 1; ; tries++) {
    const response = await fetch(parameters.size ? `${path}?${parameters}` : path, request).catch(() => {
      throw new Error("The server cannot be reached.");
    });
    if (response.ok) return response;
    const seconds = Number(response.headers.get("retry-after"));
    if (response.status === 429 && seconds <= 10 && tries < BUSY_TRIES) {
      await pause(1000 * (seconds + Math.random()));
      continue;
    }
    if (response.status === 401 && user.signIn) user.onSignedOut();
    const problem = await response.json().catch(() => ({}));
    const detail = problem.detail?.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
    throw Object.assign(new Error(detail ?? `The server answered ${response.status}.`), { status: response.status });
  }
}

export async function call(method, path, options) {
  const response = await send(method, path, options);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, json) => call("POST", path, { json });

export async function download(path, query, name) {
  const response = await send("GET", path, { query, headers: { accept: "application/octet-stream" } });
  const url = URL.createObjectURL(new Blob([await response.blob()], { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** The value of a preference that holds today, if one is remembered. */
export async function preference(task) {
  return (await get("memory", { task })).records.find((record) => !record.stale)?.value;
}
