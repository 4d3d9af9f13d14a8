/** @import { Bytes } from "../api/bytes.js" */
import { iconButton } from "./controls.js";
import { h } from "./dom.js";

// Laying out a value of megabytes would freeze the page.
const MAX_SHOWN_CHARACTERS = 2000;

/** @param {string} text */
export const abridged = (text) => (text.length > MAX_SHOWN_CHARACTERS ? `${text.slice(0, MAX_SHOWN_CHARACTERS)}…` : text);

/**
 * Shows a name or a value. The bdi element keeps right-to-left text from reordering its neighbours.
 * @param {Bytes} bytes
 */
export function bytesText({ text, isBase64 }) {
  const shown = abridged(text);
  const tag = isBase64 ? "base64" : text === "" && "empty";
  return h("span", { className: "bytes", title: shown }, tag && h("span", { className: "tag" }, tag), h("bdi", {}, shown));
}

/** @type {(a: Bytes, b: Bytes) => number} */
export const byText = (a, b) => a.text.localeCompare(b.text);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** A value that stays out of the page until it is asked for. */
export class MaskedValue {
  #value;
  #isRevealed = false;
  #content = h("span");
  #toggle = iconButton("eye", "Show value", () => {
    this.#isRevealed = !this.#isRevealed;
    this.#render();
  });
  element = h("div", { className: "masked-value" }, this.#toggle, this.#content);

  /** @param {Bytes} value */
  constructor(value) {
    this.#value = value;
    this.#render();
  }

  /** @param {Bytes} value */
  set(value) {
    if (value.text === this.#value.text && value.isBase64 === this.#value.isBase64) return;
    this.#value = value;
    this.#render();
  }

  #render() {
    this.#toggle.ariaPressed = String(this.#isRevealed);
    this.#content.replaceChildren(
      this.#isRevealed ? bytesText(this.#value) : h("span", { className: "mask", ariaHidden: "true" }, "••••••••"),
    );
  }
}
