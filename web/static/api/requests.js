// Requests are plain data, so that the same one can be sent or shown as curl.

/** @import { Bytes } from "./bytes.js" */
import { fitsInPath, toMember, toSegment } from "./bytes.js";

/**
 * @typedef {{ method: string, path: string, body?: object }} ApiRequest
 * @typedef {{ key: Bytes, field?: Bytes }} Target A field or, with none, a whole hash.
 * @typedef {Record<string, string | number | undefined>} Query
 */

const routes = {
  get: { method: "GET", suffix: "" },
  set: { method: "PUT", suffix: "" },
  delete: { method: "DELETE", suffix: "" },
  set_ttl: { method: "PUT", suffix: "/ttl" },
  clear_ttl: { method: "DELETE", suffix: "/ttl" },
};

/** @param {Bytes} key */
const hashPath = (key) => `/hashes/${toSegment(key)}`;

/**
 * An operation on its own route or, if a name does not fit in a path, as a batch of one.
 * @param {keyof typeof routes} op
 * @param {Target} target
 * @param {object} [body]
 * @returns {ApiRequest}
 */
export function operation(op, { key, field }, body) {
  if (!fitsInPath(key) || (field && !fitsInPath(field))) {
    const names = { ...toMember("key", key), ...(field && toMember("field", field)) };
    return { method: "POST", path: "/batch", body: { operations: [{ op, ...names, ...body }] } };
  }
  const { method, suffix } = routes[op];
  return { method, path: hashPath(key) + (field ? `/fields/${toSegment(field)}` : "") + suffix, body };
}

/** @type {(path: string, query: Query) => ApiRequest} */
function get(path, query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return { method: "GET", path: given.length > 0 ? `${path}?${search}` : path };
}

/** @param {Query} query */
export const listHashes = (query) => get("/hashes", query);

/** @type {(key: Bytes, query: Query) => ApiRequest} */
export const listFields = (key, query) => get(`${hashPath(key)}/fields`, query);

/** @param {Query} query */
export const readEvents = (query) => get("/events", query);

/** @type {(key: Bytes, body: object) => ApiRequest} */
export const patchHash = (key, body) => ({ method: "PATCH", path: hashPath(key), body });

/**
 * A search with a * is a Redis glob; any other finds the names that contain it.
 * @param {string} search
 */
export function globFor(search) {
  if (search === "") return undefined;
  return search.includes("*") ? search : `*${search.replace(/[\\?[\]]/g, "\\$&")}*`;
}
