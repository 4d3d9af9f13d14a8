/** @import { Bytes } from "../api/bytes.js" */
import { inBase64, plain } from "../api/bytes.js";
import { button } from "./controls.js";
import { h } from "./dom.js";

const TTL_PRESETS = ["10s", "1m", "15m", "1h", "1d"];

/**
 * An input for a name or a value, as text or in base64.
 * @param {string} label
 * @param {"input" | "textarea"} tag
 * @param {Bytes} [initial]
 */
function bytesInput(label, tag, initial = plain("")) {
  // A text box would silently drop or change carriage returns.
  const { text, isBase64 } = initial.text.includes("\r") ? inBase64(initial) : initial;
  const input = h(tag, { id: `input-${label}`, value: text, autocapitalize: "off", autocomplete: "off", spellcheck: false });
  const base64 = h("input", { type: "checkbox", checked: isBase64, ariaLabel: `${label} is base64` });
  return {
    element: h(
      "div",
      { className: "input" },
      h("label", { htmlFor: input.id }, label),
      input,
      h("label", { className: "aside" }, base64, "base64"),
    ),
    /** @returns {Bytes} */
    read() {
      if (!base64.checked) return plain(input.value);
      try {
        return { text: btoa(atob(input.value)), isBase64: true };
      } catch {
        throw new Error(`${label} is not valid base64.`);
      }
    },
  };
}

/**
 * The empty name is valid, but a blank box is more often a slip.
 * @param {string} label
 */
export function nameInput(label) {
  const { element, read } = bytesInput(label, "input");
  return {
    element,
    read() {
      const name = read();
      if (name.text === "" && !name.isBase64) throw new Error(`Name the ${label.toLowerCase()}, or tick base64 for the empty name.`);
      return name;
    },
  };
}

/** @param {Bytes} [initial] */
export const valueInput = (initial) => bytesInput("Value", "textarea", initial);

/**
 * An input for a TTL, whose syntax is the server's to judge.
 * @param {string} placeholder
 */
export function ttlInput(placeholder) {
  const input = h("input", { id: "input-ttl", autocapitalize: "off", autocomplete: "off", placeholder });
  const presets = TTL_PRESETS.map((ttl) =>
    button(ttl, () => {
      input.value = ttl;
      input.dispatchEvent(new Event("input", { bubbles: true }));
      input.focus();
    }),
  );
  return {
    element: h(
      "div",
      { className: "input" },
      h("label", { htmlFor: input.id }, "TTL"),
      input,
      h("span", { className: "aside" }, "Seconds, or 90s, 1h30m, 7d"),
      h("div", { className: "presets" }, ...presets),
    ),
    read: () => (input.value.trim() === "" ? undefined : { ttl: input.value.trim() }),
  };
}
