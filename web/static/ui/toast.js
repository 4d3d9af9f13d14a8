import { byId, h } from "./dom.js";

const SHOWN_MS = 2500;

/** @param {string} message */
export function toast(message) {
  const element = h("p", { className: "toast" }, message);
  byId("toasts").replaceChildren(element);
  setTimeout(() => element.remove(), SHOWN_MS);
}
