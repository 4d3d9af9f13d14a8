import { button } from "../ui/controls.js";
import { h, icon } from "../ui/dom.js";
import { addField, createDemo } from "./actions.js";

const shortcuts = { "/": "Search hashes", f: "Filter fields", n: "Add a field", "↑ ↓": "Move in a list" };

export function welcome() {
  return h(
    "section",
    { className: "welcome" },
    h("span", { className: "emblem" }, icon("clock")),
    h("h1", {}, "Every field on its own clock"),
    h("p", {}, "Choose a hash to watch its fields count down, or make one and see a field expire."),
    h(
      "div",
      { className: "buttons" },
      button("Try a demo", createDemo, { look: "primary" }),
      button("Create a hash", () => addField(), { shortcut: "n" }),
    ),
    h("ul", {}, ...Object.entries(shortcuts).map(([key, effect]) => h("li", {}, h("kbd", {}, key), effect))),
  );
}
