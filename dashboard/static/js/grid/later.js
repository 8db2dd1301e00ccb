/** Loads what the first picture does not need: panels, dialogs and plans, with their styles. */

import { byId } from "../ui/dom.js";
import { toast } from "../ui/toast.js";

/** @type {Promise<typeof import("./tools.js")> | undefined} */
let loading;

export function tools() {
  loading ??= Promise.all([import("./tools.js"), ...styles()]).then(([loaded]) => loaded, failed);
  return loading;
}

/**
 * A browser does not try a module again, so all that waits for it waits for the reload.
 * @param {unknown} error
 * @returns {Promise<never>}
 */
function failed(error) {
  reportError(error);
  const reload = { label: "Reload", run: () => location.reload() };
  toast("bad", "Part of this page did not load, so nothing can be opened or moved.", reload);
  return new Promise(() => {});
}

function styles() {
  const links = [...byId("later-styles", HTMLTemplateElement).content.children];
  document.head.append(...links);
  return links.map(
    (link) =>
      new Promise((settled) => {
        for (const type of ["load", "error"]) link.addEventListener(type, settled);
      }),
  );
}
