import { fill } from "../ui/dom.js";

/**
 * Like `fill`, but what has not changed stays: a live update loses neither focus nor a click in
 * progress. An element that stays keeps its old listeners, so its attributes must say what it acts on.
 * @param {Element} element
 * @param {...import("../ui/dom.js").Child} children
 */
export function morph(element, ...children) {
  const wanted = document.createElement("div");
  fill(wanted, ...children);
  const focused = element.contains(document.activeElement) && document.activeElement;
  const identity = focused && identityOf(focused);
  match(element, wanted);
  if (!focused || focused.isConnected) return;
  // Its row has moved in the list, or has gone.
  const heir = [...element.querySelectorAll(focused.localName)].find(
    (each) => identityOf(each) === identity,
  );
  const next = heir ?? element.closest("[tabindex]");
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

/** @param {Element} control */
const identityOf = (control) =>
  control.outerHTML + control.closest("[data-operation]")?.getAttribute("data-operation");

/**
 * @param {Node} present
 * @param {Node} wanted
 */
function match(present, wanted) {
  const have = [...present.childNodes];
  const want = [...wanted.childNodes];
  want.forEach((next, at) => {
    const old = have[at];
    // Whether it is open is the user's doing.
    if (old instanceof HTMLDetailsElement && next instanceof HTMLDetailsElement)
      next.open = old.open;
    if (!old) present.appendChild(next);
    else if (old.isEqualNode(next)) return;
    else if (old.cloneNode().isEqualNode(next.cloneNode())) match(old, next);
    else old.replaceWith(next);
  });
  for (const extra of have.slice(want.length)) extra.remove();
}
