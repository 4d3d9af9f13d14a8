/** @import { Deadline } from "../api/replies.js" */
import { h, setText } from "./dom.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/**
 * When a TTL runs out, on the scale of performance.now(). It goes by ttl_ms,
 * because the browser's clock need not agree with that of Redis.
 * @param {Deadline} deadline
 */
export const dueAt = ({ ttl_ms }) => (ttl_ms === null ? Infinity : performance.now() + ttl_ms);

/** @param {number} msLeft */
export function urgencyOf(msLeft) {
  if (msLeft === Infinity) return "never";
  if (msLeft <= 10 * SECOND) return "imminent";
  return msLeft <= MINUTE ? "soon" : "later";
}

/** @param {number} msLeft */
function describe(msLeft) {
  if (msLeft === Infinity) return "No TTL";
  if (msLeft <= 0) return "Expired";
  const ms = Math.ceil(msLeft / SECOND) * SECOND;
  /** @type {(unit: number, within: number) => string} */
  const part = (unit, within) => String(Math.floor((ms % within) / unit)).padStart(2, "0");
  if (ms < MINUTE) return `${ms / SECOND}s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)}m ${part(SECOND, MINUTE)}s`;
  if (ms < DAY) return `${Math.floor(ms / HOUR)}h ${part(MINUTE, HOUR)}m`;
  return `${Math.floor(ms / DAY)}d ${part(HOUR, DAY)}h`;
}

export class Countdown {
  #due = Infinity;
  element = h("span", { role: "timer" });

  /** @param {Deadline} deadline */
  set(deadline) {
    this.#due = dueAt(deadline);
    this.element.title = deadline.expires_at ?? "";
    this.tick();
  }

  tick() {
    const msLeft = this.#due - performance.now();
    const className = `countdown ${urgencyOf(msLeft)}`;
    if (this.element.className !== className) this.element.className = className;
    setText(this.element, describe(msLeft));
  }
}
