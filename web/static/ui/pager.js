import { button } from "./controls.js";
import { h, setText } from "./dom.js";

const PAGE_SIZE = 100;
// A search of a large keyspace shows what it has found by then.
const PATIENCE_MS = 1000;

/** Steps through a list a page at a time, so that its length never matters to the browser. */
export class Pager {
  /** @type {string[]} The cursors that lead to the current page. */
  #trail = [];
  /** @type {string | null} */
  #nextCursor = null;
  #position = h("span");
  #previous;
  #next;

  /** @param {() => void} turned */
  constructor(turned) {
    this.#previous = button("Previous", () => {
      this.#trail.pop();
      this.#nextCursor = null;
      turned();
    });
    this.#next = button("Next", () => {
      if (this.#nextCursor === null) return;
      this.#trail.push(this.#nextCursor);
      this.#nextCursor = null;
      turned();
    });
    this.element = h("div", { className: "pager", hidden: true }, this.#previous, this.#position, this.#next);
  }

  rewind() {
    this.#trail = [];
    this.#nextCursor = null;
  }

  /**
   * Loads the current page. That can take several calls: the server's pages may be short or empty.
   * @template Item
   * @param {(query: { cursor?: string, limit: number }) => Promise<{ items: Item[], cursor: string | null }>} fetchPage
   * @returns {Promise<Item[]>}
   */
  async load(fetchPage) {
    const began = performance.now();
    /** @type {Item[]} */
    const items = [];
    const isEnough = () => items.length >= (performance.now() - began < PATIENCE_MS ? PAGE_SIZE : 1);
    /** @type {string | null | undefined} */
    let cursor = this.#trail.at(-1);
    do {
      const page = await fetchPage({ cursor, limit: PAGE_SIZE - items.length });
      items.push(...page.items);
      cursor = page.cursor;
    } while (cursor !== null && !isEnough());

    if (items.length === 0 && this.#trail.pop()) return this.load(fetchPage);
    this.#nextCursor = cursor;
    this.#previous.disabled = this.#trail.length === 0;
    this.#next.disabled = cursor === null;
    this.element.hidden = this.#previous.disabled && this.#next.disabled;
    setText(this.#position, `Page ${this.#trail.length + 1}`);
    return items;
  }
}
