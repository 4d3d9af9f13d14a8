// A session that ends after 30 idle minutes, and after 12 hours at the latest.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

const { HFEXPIRE_URL = "http://127.0.0.1:8080", HFEXPIRE_TOKEN } = process.env;
const IDLE_LIMIT = "30m";
const LIFETIME_MS = 12 * 60 * 60 * 1000;

/** Returns the reply, or null if the field does not exist. */
async function call(method, path, body) {
  const headers = HFEXPIRE_TOKEN ? { Authorization: `Bearer ${HFEXPIRE_TOKEN}` } : {};
  const response = await fetch(HFEXPIRE_URL + path, { method, headers, body: JSON.stringify(body) });
  const reply = await response.json();
  if (response.status === 404) return null;
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}

const sessionPath = (id) => `/hashes/sessions/fields/${encodeURIComponent(id)}`;

/** Returns what would go into a signed cookie. */
async function logIn(user) {
  const cookie = { id: randomUUID(), endsAt: new Date(Date.now() + LIFETIME_MS) };
  await call("PUT", sessionPath(cookie.id), { value: user, ttl: IDLE_LIMIT });
  return cookie;
}

/** Reads and renews in one step, so that a session that has just ended is never revived. */
const resume = ({ id, endsAt }) => call("POST", `${sessionPath(id)}/touch`, { ttl: IDLE_LIMIT, not_after: endsAt });

const logOut = ({ id }) => call("DELETE", sessionPath(id));

const cookie = await logIn("user:42");
const first = await resume(cookie);
await sleep(50);
const second = await resume(cookie);
console.log(`logged in as: ${second.value}`);
console.log(`the deadline slid: ${second.expires_at > first.expires_at}`);
await logOut(cookie);
console.log(`after logging out: ${await resume(cookie)}`);
