/** The panel of a draft. */

import { el } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { podKey } from "./shapes.js";
import { action, podName, route } from "./steps.js";

/** @import { Scene } from "../grid/scene.js" */
/** @import { Store } from "../feed/store.js" */
/** @import { Draft } from "./draft.js" */

/**
 * @param {Draft} draft
 * @param {Scene} scene
 * @param {Store} live
 */
export function draftView({ contents: { moves, slots, cordons, carry, carried } }, scene, live) {
  /** @type {(act: string, id: string, what: string) => HTMLElement} */
  const remove = (act, id, what) =>
    el(
      "button",
      {
        class: "button quiet small",
        "data-act": act,
        "data-id": id,
        "aria-label": `Remove ${what}`,
      },
      icon("close"),
    );
  const rows = [
    ...moves.map((move) => {
      const key = podKey(move);
      const pod = live.pods.get(key);
      return el(
        "li",
        { "data-step-pod": key },
        el(
          "div",
          {},
          podName(scene, move),
          pod
            ? route(pod.node ?? "", move.target)
            : el("p", { class: "error" }, "The pod is gone."),
          move.doubt && el("p", { class: "caution" }, `Did not fit when dropped. ${move.doubt}`),
        ),
        remove("drop-move", key, `the move of ${move.pod}`),
      );
    }),
    ...slots.map(({ node, resource, count }, at) =>
      el(
        "li",
        {},
        el(
          "div",
          {},
          el("b", {}, `Slots of ${node}`),
          el(
            "p",
            {},
            `${resource}: ${live.nodes.get(node)?.capacity[resource] ?? "none"} → ${count ?? "none"}`,
          ),
        ),
        remove("drop-slot", String(at), `the change of ${resource} on ${node}`),
      ),
    ),
    ...cordons.map(({ node, cordoned }) =>
      el(
        "li",
        {},
        el("div", {}, el("b", {}, `${cordoned ? "Cordon" : "Uncordon"} ${node}`)),
        remove("drop-cordon", node, `the ${cordoned ? "cordon" : "uncordon"} of ${node}`),
      ),
    ),
  ];
  const body = [
    rows.length
      ? el("ul", { class: "plan-steps draft" }, rows)
      : el(
          "div",
          { class: "empty" },
          el("h2", {}, "Nothing in the draft yet"),
          "Drag pods to other nodes. Each drag is judged against the cluster as the draft leaves it.",
        ),
    el("div", { class: "row" }, action("edit-slots", "Change slots…", "small")),
    carried.length > 0 &&
      el(
        "label",
        { class: "check" },
        el("input", { type: "checkbox", checked: carry, "data-act": "carry" }),
        "Carry slots along with their pods",
      ),
  ];
  const footer = [
    action("discard", "Discard"),
    rows.length > 0 && action("review", "Review", "primary"),
  ];
  return { body, footer };
}
