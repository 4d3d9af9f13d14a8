/**
 * @import { Bytes } from "../api/bytes.js"
 * @import { HashName } from "../api/replies.js"
 */
import { fromMember, toSegment } from "../api/bytes.js";
import { send } from "../api/client.js";
import { toCurl } from "../api/curl.js";
import { globFor, listHashes } from "../api/requests.js";
import { onChange } from "../ui/changes.js";
import { curlButton } from "../ui/clipboard.js";
import { iconButton, searchBox } from "../ui/controls.js";
import { h, icon, keyedChildren } from "../ui/dom.js";
import { moveWithArrows } from "../ui/keyboard.js";
import { Notice } from "../ui/notice.js";
import { Pager } from "../ui/pager.js";
import { Poller } from "../ui/poller.js";
import { currentHash, linkTo } from "../ui/route.js";
import { byText, bytesText } from "../ui/text.js";
import { addField } from "./actions.js";

export function hashList() {
  /** @type {string | undefined} */
  let match;
  const list = h("ul", { className: "hash-list" });
  const showKeys = keyedChildren(list, toSegment, entry);
  const notice = new Notice();
  const poller = new Poller(load, fail);
  const pager = new Pager(replacePage);
  const search = searchBox("Search hashes", "/", (text) => {
    match = globFor(text);
    pager.rewind();
    replacePage();
  });

  function replacePage() {
    body.ariaBusy = "true";
    poller.restart();
  }

  /** @param {Bytes[]} keys */
  function show(keys) {
    showKeys(keys);
    markCurrent();
    body.ariaBusy = null;
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const keys = await pager.load(async (query) => {
      /** @type {{ hashes: HashName[], cursor: string | null }} */
      const { hashes, cursor } = await send(listHashes({ ...query, match }), signal);
      return { items: hashes.map((hash) => fromMember(hash, "key")), cursor };
    });
    show(keys.sort(byText));
    if (keys.length > 0) notice.hide();
    else if (match) notice.show("search", "No hash matches", "Search for part of a name, or with a glob such as user:*");
    else notice.show("hash", "No hashes yet", "A hash appears here with its first field.");
  }

  /** @param {unknown} error */
  function fail(error) {
    show([]);
    pager.element.hidden = true;
    notice.showError("Cannot list hashes", error);
  }

  function markCurrent() {
    const key = currentHash();
    const current = key && linkTo(key);
    for (const link of list.querySelectorAll("a")) link.ariaCurrent = link.hash === current ? "page" : null;
  }

  const body = h("div", { className: "panel-body" }, search, h("div", { className: "scroller" }, list, notice.element));
  moveWithArrows(body, "input, a");
  addEventListener("hashchange", markCurrent);
  onChange("written", () => poller.restart());
  poller.restart();

  const header = h(
    "header",
    {},
    h("h2", {}, "Hashes"),
    curlButton("this search", () => toCurl(listHashes({ match }))),
    iconButton("plus", "New hash", () => addField()),
  );
  return [header, body, pager.element];
}

/** @param {Bytes} key */
const entry = (key) => ({ element: h("li", {}, h("a", { href: linkTo(key) }, icon("hash"), bytesText(key))) });
