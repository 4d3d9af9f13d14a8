/** @import { ExpiryEvent } from "../api/replies.js" */
import { fromMember } from "../api/bytes.js";
import { toCurl } from "../api/curl.js";
import { followEvents } from "../api/events.js";
import { readEvents } from "../api/requests.js";
import { announce } from "../ui/changes.js";
import { curlButton } from "../ui/clipboard.js";
import { h } from "../ui/dom.js";
import { Notice } from "../ui/notice.js";
import { linkTo } from "../ui/route.js";
import { bytesText, MaskedValue } from "../ui/text.js";

const MAX_ENTRIES = 50;

const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export function feed() {
  const status = h("span", { className: "status" }, "Connecting");
  const list = h("ol", { className: "feed" });
  const notice = new Notice();
  /** @type {ExpiryEvent[]} */
  let unshown = [];

  // Once a frame, however many thousands expire at once.
  function render() {
    list.prepend(...unshown.reverse().map(entry));
    unshown = [];
    while (list.children.length > MAX_ENTRIES) list.lastElementChild?.remove();
    notice.hide();
    announce("expired");
  }

  followEvents({
    connected() {
      Object.assign(status, { className: "status live", textContent: "Live" });
      if (list.children.length > 0) notice.hide();
      else notice.show("pulse", "Waiting for an expiry", "Each field that expires, in any hash, appears here at once.");
    },
    received(events) {
      if (unshown.length === 0) requestAnimationFrame(render);
      unshown = [...unshown, ...events].slice(-MAX_ENTRIES);
    },
    failed(error) {
      Object.assign(status, { className: "status down", textContent: "Reconnecting" });
      notice.showError("The feed is interrupted", error);
    },
  });

  const command = () => toCurl(readEvents({}), "-N", "-H", "Accept: text/event-stream");
  return [
    h("header", {}, h("h2", {}, "Expiries"), status, curlButton("this feed", command)),
    h("div", { className: "scroller" }, notice.element, list),
  ];
}

/** @param {ExpiryEvent} event */
function entry(event) {
  const { type, removed_at: removedAt = "" } = event;
  if (type === "gap") return h("li", { className: "gap" }, "Some events were trimmed from the log before they were read.");
  const key = fromMember(event, "key");
  const hasValue = "value" in event || "value_base64" in event;
  return h(
    "li",
    {},
    bytesText(fromMember(event, "field")),
    h("time", { dateTime: removedAt, title: removedAt }, timeOfDay.format(new Date(removedAt))),
    h("a", { href: linkTo(key) }, bytesText(key)),
    hasValue && new MaskedValue(fromMember(event, "value")).element,
  );
}
