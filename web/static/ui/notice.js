import { messageOf } from "../api/replies.js";
import { h, icon, setText } from "./dom.js";

/** Stands in for a list that has nothing to show, and says why. */
export class Notice {
  #symbol = h("span", { className: "emblem" });
  #title = h("strong");
  #detail = h("p");
  element = h("div", { className: "notice", hidden: true }, this.#symbol, this.#title, this.#detail);

  /**
   * @param {string} symbol
   * @param {string} title
   * @param {string} detail
   */
  show(symbol, title, detail) {
    if (this.#title.textContent !== title) this.#symbol.replaceChildren(icon(symbol));
    setText(this.#title, title);
    setText(this.#detail, detail);
    this.element.role = symbol === "alert" ? "alert" : null;
    this.element.hidden = false;
  }

  /**
   * @param {string} title
   * @param {unknown} error
   */
  showError(title, error) {
    this.show("alert", title, messageOf(error));
  }

  hide() {
    this.element.hidden = true;
  }
}
