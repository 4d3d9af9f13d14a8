/** @import { ApiRequest } from "./requests.js" */
import { askForToken } from "../views/token-dialog.js";
import { Problem } from "./replies.js";
import { storedToken } from "./token.js";

/**
 * Sends a request, and returns the response if it is a success.
 * @param {ApiRequest} request
 * @param {string} accept
 * @param {AbortSignal} [signal]
 */
export async function open({ method, path, body }, accept, signal) {
  const token = storedToken();
  const headers = new Headers({ Accept: accept });
  if (token !== null) headers.set("Authorization", `Bearer ${token}`);
  if (body) headers.set("Content-Type", "application/json");

  const response = await fetch(path, { method, headers, body: JSON.stringify(body), signal, cache: "no-store" }).catch(
    (cause) => {
      throw new Error("The server does not answer.", { cause });
    },
  );
  if (response.ok) return response;
  if (response.status === 401) return askForToken();
  // A proxy's error page is not JSON.
  const { detail = `The server answered with status ${response.status}.` } = await response.json().catch(() => ({}));
  throw new Problem({ status: response.status, detail });
}

/**
 * Returns the body of the reply; for a batch of one, that of its result.
 * @param {ApiRequest} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function send(request, signal) {
  const response = await open(request, "application/json", signal);
  if (response.status === 204) return undefined;
  const reply = await response.json();
  if (request.path !== "/batch") return reply;
  const [{ status, body }] = reply.results;
  if (status >= 400) throw new Problem(body);
  return body;
}

/**
 * Like send, but what does not exist is undefined.
 * @type {typeof send}
 */
export async function find(request, signal) {
  try {
    return await send(request, signal);
  } catch (error) {
    if (error instanceof Problem && error.status === 404) return undefined;
    throw error;
  }
}
