/** The list of a plan's steps, and the parts that a draft's list shares with it. */

import { siteUrl } from "../ui/api.js";
import { el } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { podKey } from "./shapes.js";

/** @import { Scene } from "../grid/scene.js" */
/** @import { Plan, Step } from "./shapes.js" */

/** @type {Record<string, "good" | "bad" | "warn" | "busy" | "waiting">} */
const LOOKS = {
  queued: "waiting",
  running: "busy",
  succeeded: "good",
  failed: "bad",
  "rolled-back": "warn",
  cancelled: "warn",
};

/** A button that the panel acts on by name. @type {(act: string, text: string, look?: string) => HTMLElement} */
export const action = (act, text, look = "") =>
  el("button", { class: `button ${look}`, "data-act": act }, text);

/** @type {(scene: Scene, move: {namespace: string, pod: string}) => HTMLElement} */
export function podName(scene, move) {
  const pod = scene.store.pods.get(podKey(move));
  return el(
    "b",
    { title: podKey(move) },
    pod && el("i", { class: `swatch ${scene.colour(pod)}` }),
    el("span", { class: "muted" }, `${move.namespace}/`),
    move.pod,
  );
}

/** @type {(source: string, target: string) => HTMLElement} */
export const route = (source, target) => el("p", {}, `${source || "Pending"} → ${target}`);

/**
 * @param {Scene} scene
 * @param {Plan} plan
 * @param {Step[]} steps
 */
export function stepList(scene, plan, steps) {
  const items = steps.map((step) => {
    const { number, kind, state, message, operation } = step;
    const look = LOOKS[state ?? ""];
    const mark = look
      ? el("span", { class: `mark ${look}`, role: "img", "aria-label": state }, icon(look))
      : el("span", { class: "mark number" }, number);
    return el(
      "li",
      { "data-step-pod": kind === "move" && podKey(step) },
      mark,
      el(
        "div",
        {},
        kind === "move" ? move(scene, step) : el("b", {}, title(step)),
        step.slots.map(({ node, resource, before, after }) =>
          el("p", {}, `${resource} on ${node}: ${before ?? "none"} → ${after ?? "none"}`),
        ),
        !state && step.warnings.map((warning) => el("p", { class: "caution" }, warning)),
        state !== "succeeded" && message && el("p", {}, message),
      ),
      operation && el("a", { href: siteUrl(`operations/${operation}`) }, "Details"),
      !plan.operation &&
        step.source &&
        el(
          "button",
          {
            class: "link",
            "data-act": "leave-out",
            "data-id": podKey(step),
            "aria-label": `Leave out ${step.pod}`,
            title: "Keep this pod where it is, and solve again",
          },
          "Leave out",
        ),
    );
  });
  return el("ol", { class: "plan-steps" }, items);
}

/** @param {Step} step */
const title = ({ kind, node }) =>
  `${kind === "cordon" ? "Cordon" : kind === "uncordon" ? "Uncordon" : "Set the slots of"} ${node}`;

/**
 * @param {Scene} scene
 * @param {Step} step
 */
function move(scene, step) {
  const line = route(step.source, step.node);
  if (step.detour) {
    line.append(
      el("span", { class: "badge", title: "It waits there to let another pod pass" }, "Detour"),
    );
  }
  line.append(
    step.downtime
      ? el("span", { class: "badge warn", title: step.why }, icon("warn"), "Downtime")
      : el("span", { class: "badge", title: step.why }, "No downtime"),
  );
  return [podName(scene, step), line];
}
