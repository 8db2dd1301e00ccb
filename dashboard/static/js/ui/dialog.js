import { explain } from "./api.js";
import { el, fill } from "./dom.js";
import { banner } from "./notes.js";

/** @import { Child } from "./dom.js" */

let opened = 0;

/**
 * Opens a modal form. `submit` runs on its main button: a `Problem` that it throws is shown in the
 * dialog, which stays open with what was typed, as it does when `submit` returns undefined. Any
 * other result closes the dialog and is what `closed` gives. A dismissed dialog gives null.
 * @template T
 * @param {object} options
 * @param {string} options.title
 * @param {Child} options.body
 * @param {string} [options.cluster] named beside the title
 * @param {string} [options.action] the main button's text
 * @param {() => T | undefined | Promise<T | undefined>} [options.submit]
 * @param {boolean} [options.danger]
 * @param {boolean} [options.wide]
 */
export function openDialog({ title, body, cluster, action, submit, danger, wide }) {
  const titleId = `dialog-${++opened}`;
  const failure = el("div", { role: "alert", hidden: true });
  const button = el("button", { class: `button ${danger ? "danger" : "primary"}` }, action);
  const dismiss = el(
    "button",
    { type: "button", class: "button", onclick: () => close(null) },
    action ? "Cancel" : "Close",
  );
  const form = el(
    "form",
    { onsubmit },
    el(
      "header",
      {},
      el("h2", { id: titleId }, title),
      cluster && el("span", { class: "cluster-name", title: "Cluster" }, cluster),
    ),
    el("div", { class: "dialog-body stack" }, body, failure),
    el("footer", {}, dismiss, action && button),
  );
  const dialog = el("dialog", {
    class: wide ? "dialog wide" : "dialog",
    "aria-labelledby": titleId,
  });
  /** @type {T | null} */
  let result = null;
  let busy = false;

  /** @param {T | null} value */
  function close(value) {
    result = value;
    dialog.close();
  }

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy || !submit) return;
    busy = dismiss.disabled = failure.hidden = true;
    try {
      const value = await submit();
      if (value !== undefined) close(value);
    } catch (error) {
      fill(failure, banner("bad", explain(error)));
      failure.hidden = false;
      failure.scrollIntoView({ block: "nearest" });
    } finally {
      busy = dismiss.disabled = false;
    }
  }

  // A request that has been sent cannot be taken back, so Escape must not seem to do that.
  dialog.addEventListener("cancel", (event) => busy && event.preventDefault());
  /** @type {Promise<T | null>} */
  const closed = new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(result);
    });
  });
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
  return { closed, close, button };
}
