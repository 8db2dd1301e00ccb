import { byId, el, prose } from "./dom.js";
import { icon } from "./icons.js";

const SHOWN_MS = 7000;
const MOST = 3;

/**
 * A passing message. Bad news stays until it is dismissed.
 * @param {import("./icons.js").Tone} tone
 * @param {string} message
 * @param {{label: string, run: () => unknown}} [action]
 */
export function toast(tone, message, action) {
  /** @type {() => void} */
  const remove = () => element.remove();
  const act = () => {
    remove();
    action?.run();
  };
  const element = el(
    "div",
    { class: `toast ${tone}` },
    icon(tone),
    el("span", {}, prose(message)),
    action && el("button", { class: "button small", onclick: act }, action.label),
    el(
      "button",
      { class: "button quiet", "aria-label": "Dismiss", onclick: remove },
      icon("close"),
    ),
  );
  const shelf = byId("toasts");
  shelf.append(element);
  if (shelf.children.length > MOST) shelf.firstElementChild?.remove();
  if (tone !== "bad") setTimeout(remove, SHOWN_MS);
}
