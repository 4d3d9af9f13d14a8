/** @import { ApiRequest, Target } from "../api/requests.js" */
import { send } from "../api/client.js";
import { toCurl } from "../api/curl.js";
import { messageOf } from "../api/replies.js";
import { announce } from "../ui/changes.js";
import { copy } from "../ui/clipboard.js";
import { button } from "../ui/controls.js";
import { h } from "../ui/dom.js";
import { abridged, bytesText } from "../ui/text.js";
import { toast } from "../ui/toast.js";

/**
 * @typedef {object} Action
 * @property {string} title
 * @property {string} [verb] The label of the button that carries it out, if that is not the title.
 * @property {Target} [target]
 * @property {Node[]} content
 * @property {() => ApiRequest} request Throws if the inputs make none.
 * @property {string} outcome What to say once it is done.
 * @property {boolean} [isDestructive]
 * @property {() => void} [done]
 */

/**
 * Every write goes through this dialog, which shows it as curl before it is sent.
 * @param {Action} action
 */
export function openAction({ title, verb = title, target, content, request, outcome, isDestructive, done }) {
  const preview = curlPreview(request);
  const failure = h("p", { className: "failure", role: "alert" });
  const cancel = button("Cancel", () => dialog.close());
  const submit = h("button", { className: `button ${isDestructive ? "danger" : "primary"}` }, verb);
  const form = h(
    "form",
    { oninput: preview.update, onsubmit },
    h("header", {}, h("h2", {}, title), target && breadcrumb(target)),
    ...content,
    preview.element,
    failure,
    h("footer", {}, cancel, submit),
  );
  const dialog = h("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, form);

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    failure.textContent = "";
    try {
      await send(request());
      dialog.close();
      toast(outcome);
      announce("written");
      done?.();
    } catch (error) {
      failure.textContent = messageOf(error);
    } finally {
      form.ariaBusy = null;
    }
  }

  if (!form.querySelector("input")) (isDestructive ? cancel : submit).autofocus = true;
  document.body.appendChild(dialog).showModal();
}

/** @param {Target} target */
const breadcrumb = ({ key, field }) =>
  h("p", { className: "breadcrumb" }, bytesText(key), field && "›", field && bytesText(field));

/** @param {() => ApiRequest} request */
function curlPreview(request) {
  const label = "Copy as curl";
  const code = h("pre");
  const copier = button(label, () =>
    copy(toCurl(request())).then(
      () => (copier.textContent = "Copied"),
      () => (copier.textContent = "Cannot copy"),
    ),
  );

  function update() {
    copier.textContent = label;
    try {
      code.textContent = abridged(toCurl(request()));
      copier.disabled = false;
    } catch (error) {
      code.textContent = `# ${messageOf(error)}`;
      copier.disabled = true;
    }
  }

  update();
  return { element: h("div", { className: "curl" }, h("div", {}, "Request", copier), code), update };
}
