/**
 * @import { Bytes } from "../api/bytes.js"
 * @import { Target } from "../api/requests.js"
 */
import { plain, toMember } from "../api/bytes.js";
import { operation, patchHash } from "../api/requests.js";
import { h } from "../ui/dom.js";
import { nameInput, ttlInput, valueInput } from "../ui/inputs.js";
import { linkTo } from "../ui/route.js";
import { openAction } from "./action-dialog.js";

/** @param {Bytes} [key] Without it, the dialog asks for the hash too. */
export function addField(key) {
  const hash = nameInput("Hash");
  const field = nameInput("Field");
  const value = valueInput();
  const ttl = ttlInput("No TTL");
  const target = () => ({ key: key ?? hash.read(), field: field.read() });
  openAction({
    title: key ? "Add field" : "Create hash",
    target: key && { key },
    content: [...(key ? [] : [hash.element]), field.element, value.element, ttl.element],
    request: () => operation("set", target(), { ...toMember("value", value.read()), ...ttl.read(), only_if: "absent" }),
    outcome: "Field added",
    done: () => location.assign(linkTo(target().key)),
  });
}

/** @type {(target: Target, current: Bytes) => void} */
export function editField(target, current) {
  const value = valueInput(current);
  const ttl = ttlInput("Unchanged");
  const expiry = () => ttl.read() ?? { keep_ttl: true };
  openAction({
    title: "Edit field",
    verb: "Save",
    target,
    content: [value.element, ttl.element],
    // Without only_if, a field that expires while the dialog is open would come back for good.
    request: () => operation("set", target, { ...toMember("value", value.read()), ...expiry(), only_if: "present" }),
    outcome: "Field saved",
  });
}

/** @param {Target} target */
export function changeTTL(target) {
  const ttl = ttlInput("60");
  const expiring = h("fieldset", {}, ttl.element);
  const never = h("input", { type: "checkbox", oninput: () => (expiring.disabled = never.checked) });
  openAction({
    title: "Set or clear the TTL",
    verb: "Save",
    target,
    content: [expiring, h("label", { className: "choice" }, never, "Clear the TTL: never expire")],
    request() {
      if (never.checked) return operation("clear_ttl", target);
      const expiry = ttl.read();
      if (!expiry) throw new Error("Enter a TTL.");
      return operation("set_ttl", target, expiry);
    },
    outcome: "TTL changed",
  });
}

/** @param {Target} target */
export function remove(target) {
  const [title, warning, outcome] = target.field
    ? ["Delete field", "The field is removed at once, with no expiry event.", "Field deleted"]
    : ["Delete hash", "The hash and all of its fields are removed at once, with no expiry events.", "Hash deleted"];
  openAction({
    title,
    target,
    content: [h("p", {}, warning)],
    request: () => operation("delete", target),
    outcome,
    isDestructive: true,
  });
}

export function createDemo() {
  const key = plain("hfexpire:demo");
  const body = {
    fields: { code: "493817", lease: "worker-2", seat: "12A", session: "c0ffee", theme: "dark" },
    field_ttls: { code: "8s", lease: "20s", seat: "2m", session: "30m" },
  };
  openAction({
    title: "Create demo hash",
    target: { key },
    content: [h("p", {}, "Five fields, four of them with a TTL. The first expires after eight seconds.")],
    request: () => patchHash(key, body),
    outcome: "Demo hash created",
    done: () => location.assign(linkTo(key)),
  });
}
