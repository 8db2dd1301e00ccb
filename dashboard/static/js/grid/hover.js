/** What the pointer rests on: it is described, and held still. */

import { el } from "../ui/dom.js";
import { count, percent, quantity, resourceName } from "../ui/format.js";
import { flagBadge } from "./card.js";
import { flags, groupOf, linePassed, share } from "./load.js";
import { podAt, STATUS_WORDS, traits } from "./tile.js";
import { tooltip } from "./tooltip.js";

/** @import { Node, Pod } from "../feed/model.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Sheet } from "./sheet.js" */

/** A pointer that has lain still for this long has been left there, and holds nothing back. */
const PARKED_MS = 30_000;

/** @param {import("../feed/frames.js").Resources} resources */
export const listed = (resources) =>
  Object.entries(resources)
    .filter(([resource]) => resource !== "pods")
    .map(([resource, amount]) => {
      const named = resource === "cpu" || resource === "memory";
      return named ? quantity(resource, amount) : `${quantity(resource, amount)} ${resource}`;
    })
    .join(" · ") || "None";

/**
 * @param {Scene} scene
 * @param {Pod} pod
 */
const describePod = (scene, pod) => [
  el("b", {}, pod.name),
  el("p", { class: "muted" }, [pod.namespace, ...traits(pod)].join(" · ")),
  !pod.noRequests && el("p", {}, listed(pod.requests)),
  scene.progress.has(pod.key) && el("p", {}, scene.progress.get(pod.key)),
];

/** In words, what the map's red and amber tiles stand for. @param {Node} node */
function ailing({ pods }) {
  const words = /** @type {const} */ (["crash-looping", "unready"]).flatMap((status) => {
    const { length } = [...pods].filter((pod) => pod.status === status);
    return length ? `${length} ${STATUS_WORDS[status].toLowerCase()}` : [];
  });
  return words.length > 0 && el("p", {}, words.join(", "));
}

/**
 * @param {Scene} scene
 * @param {Node} node
 */
export const describeNode = ({ view }, node) => [
  el("div", { class: "row" }, el("b", {}, node.name), flags(node).map(flagBadge)),
  el(
    "p",
    { class: "muted" },
    [groupOf(node, "zone"), count(node.requested.pods ?? 0, "pod")].filter(Boolean).join(" · "),
  ),
  ailing(node),
  ...[...new Set(["cpu", "memory", view.size])].map((resource) => {
    const full = share(node, resource);
    const passed = linePassed(node, resource, view);
    const words = `${resourceName(resource)}: ${percent(full ?? 0)} of capacity`;
    return full !== null && el("p", {}, words, passed && `, past the ${passed} line`);
  }),
];

/**
 * @param {Scene} scene
 * @param {Sheet} sheet
 * @param {(pin: {node: string | null, tile: string} | null) => void} pin
 */
export function watchHover(scene, sheet, pin) {
  /** @type {Pod | Node | null} */
  let subject = null;
  let parked = 0;

  function leave() {
    if (scene.lifted) return;
    subject = null;
    pin(null);
    sheet.ring(undefined);
    tooltip.hide();
  }

  addEventListener("pointermove", (event) => {
    if (scene.lifted || event.pointerType === "touch" || !(event.target instanceof Element)) return;
    clearTimeout(parked);
    parked = setTimeout(leave, PARKED_MS);
    if (event.target.matches(".tile.gone")) return;
    const pod = podAt(scene, event.target)?.pod;
    const onMap = event.target.matches(".map-row");
    const node = onMap ? sheet.nodeAt(event.clientX, event.clientY) : null;
    if (pod) {
      pin({ node: pod.node, tile: pod.key });
      if (pod !== subject) tooltip.show(describePod(scene, pod));
    } else if (node) {
      pin({ node: node.name, tile: node.name });
      sheet.ring(node.name);
      if (node !== subject) tooltip.show(describeNode(scene, node));
    } else return subject ? leave() : pin(null);
    subject = pod ?? node;
    tooltip.moveTo(event.clientX, event.clientY);
  });
  document.documentElement.addEventListener("pointerleave", leave);
  sheet.element.addEventListener("wheel", leave, { passive: true });
  addEventListener("click", () => tooltip.hide());
}
