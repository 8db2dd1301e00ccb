/** Loads what the first picture does not need: panels, dialogs and plans, with their styles. */

import { byId } from "../ui/dom.js";

/** @type {Promise<typeof import("./tools.js")> | undefined} */
let loading;

export function tools() {
  loading ??= Promise.all([import("./tools.js"), ...styles()]).then(([loaded]) => loaded);
  return loading;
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
