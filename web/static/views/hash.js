/**
 * @import { Bytes } from "../api/bytes.js"
 * @import { Hash } from "../api/replies.js"
 */
import { fitsInPath } from "../api/bytes.js";
import { find } from "../api/client.js";
import { operation } from "../api/requests.js";
import { onChange } from "../ui/changes.js";
import { button, iconButton } from "../ui/controls.js";
import { Countdown } from "../ui/countdown.js";
import { h, setText } from "../ui/dom.js";
import { Poller } from "../ui/poller.js";
import { bytesText, counted } from "../ui/text.js";
import { addField, changeTTL, remove } from "./actions.js";
import { expiryChart } from "./chart.js";
import { fieldTable } from "./field-table.js";

const TICK_MS = 200;

/**
 * One of the parts of the view, which load and count down together.
 * @typedef {{ element: HTMLElement, load(signal: AbortSignal): Promise<void>, tick(): void, fail(error: unknown): void }} Part
 */

/**
 * @param {Bytes} key
 * @param {AbortSignal} leaving
 */
export function hashView(key, leaving) {
  const reload = () => poller.restart();
  const parts = [heading(key), ...(fitsInPath(key) ? [expiryChart(key)] : []), fieldTable(key, reload)];
  const poller = new Poller(
    async (signal) => void (await Promise.all(parts.map((part) => part.load(signal)))),
    (error) => parts.forEach((part) => part.fail(error)),
  );
  const ticker = setInterval(() => parts.forEach((part) => part.tick()), TICK_MS);
  onChange("written", reload, leaving);
  onChange("expired", () => poller.hurry(), leaving);
  leaving.addEventListener("abort", () => {
    poller.stop();
    clearInterval(ticker);
  });
  reload();
  return h("article", { className: "hash" }, ...parts.map((part) => part.element));
}

/** @type {(key: Bytes) => Part} */
function heading(key) {
  // Only /batch reaches a hash whose name does not fit in a path, and it acts on fields alone.
  const isReachable = fitsInPath(key);
  const count = h("span");
  const countdown = new Countdown();
  const lifetime = h("span", { hidden: true }, "Whole hash expires in ", countdown.element);
  const element = h(
    "header",
    {},
    h("div", { className: "title" }, h("h1", {}, bytesText(key)), h("p", {}, count, lifetime)),
    h(
      "div",
      { className: "buttons" },
      isReachable && iconButton("clock", "Set the TTL of the whole hash", () => changeTTL({ key })),
      isReachable && iconButton("trash", "Delete hash", () => remove({ key })),
      button("Add field", () => addField(key), { look: "primary", symbol: "plus", shortcut: "n" }),
    ),
  );
  return {
    element,
    async load(signal) {
      if (!isReachable) return;
      /** @type {Hash | undefined} */
      const hash = await find(operation("get", { key }), signal);
      const { count: fields, ttl_ms, expires_at } = hash ?? { count: 0, ttl_ms: null, expires_at: null };
      setText(count, counted(fields, "field"));
      countdown.set({ ttl_ms, expires_at });
      lifetime.hidden = ttl_ms === null;
    },
    tick: () => countdown.tick(),
    fail() {
      setText(count, "");
      lifetime.hidden = true;
    },
  };
}
