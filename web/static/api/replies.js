/**
 * @typedef {{ key?: string, key_base64?: string }} HashName
 * @typedef {{ field?: string, field_base64?: string, value?: string, value_base64?: string }} Content
 * @typedef {{ ttl_ms: number | null, expires_at: string | null }} Deadline
 * @typedef {HashName & Content & Deadline} Field
 * @typedef {HashName & Deadline & { count: number }} Hash
 * @typedef {HashName & Content & { id: string, type: "expired" | "gap", removed_at?: string }} ExpiryEvent
 */

/** An error reply. Its message is the server's own explanation. */
export class Problem extends Error {
  /** @param {{ status: number, detail: string }} reply */
  constructor({ status, detail }) {
    super(detail);
    this.status = status;
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
