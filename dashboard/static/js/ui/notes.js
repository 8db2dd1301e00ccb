/** Messages with a tone. Each has an icon, so that colour never stands alone. */

import { el, prose } from "./dom.js";
import { icon } from "./icons.js";

/** @import { Tone } from "./icons.js" */

/**
 * @param {Tone} tone
 * @param {string} message
 */
export function banner(tone, message) {
  return el("div", { class: `banner ${tone}` }, icon(tone), el("span", {}, prose(message)));
}

/** @param {{tone: Tone, message: string}[]} items */
export function notes(items) {
  return el(
    "ul",
    { class: "notes" },
    items.map(({ tone, message }) =>
      el("li", { class: tone }, icon(tone), el("span", {}, prose(message))),
    ),
  );
}
