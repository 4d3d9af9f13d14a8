/** @import { Field } from "../api/replies.js" */
import { fromMember } from "../api/bytes.js";
import { toCurl } from "../api/curl.js";
import { operation } from "../api/requests.js";
import { curlButton } from "../ui/clipboard.js";
import { iconButton } from "../ui/controls.js";
import { Countdown } from "../ui/countdown.js";
import { h } from "../ui/dom.js";
import { bytesText, MaskedValue } from "../ui/text.js";
import { changeTTL, editField, remove } from "./actions.js";

export class FieldRow {
  #value;
  #masked;
  #countdown = new Countdown();

  /** @param {Field} field */
  constructor(field) {
    const target = { key: fromMember(field, "key"), field: fromMember(field, "field") };
    this.#value = fromMember(field, "value");
    this.#masked = new MaskedValue(this.#value);
    this.element = h(
      "tr",
      { tabIndex: -1 },
      h("th", { scope: "row" }, bytesText(target.field)),
      h("td", {}, this.#masked.element),
      h("td", {}, this.#countdown.element),
      h(
        "td",
        {},
        iconButton("clock", "Set TTL", () => changeTTL(target)),
        iconButton("edit", "Edit", () => editField(target, this.#value)),
        curlButton("a read", () => toCurl(operation("get", target))),
        iconButton("trash", "Delete", () => remove(target)),
      ),
    );
  }

  /** @param {Field} field */
  update(field) {
    this.#value = fromMember(field, "value");
    this.#masked.set(this.#value);
    this.#countdown.set(field);
    return this;
  }

  tick() {
    this.#countdown.tick();
  }
}
