/** The confirmation that starts a plan. */

import { confirmOperation } from "../ui/confirm.js";
import { el } from "../ui/dom.js";

/** @import { Plan } from "./shapes.js" */

/**
 * @param {string} cluster
 * @param {Plan} plan
 */
export function confirmRun(cluster, plan) {
  const concurrency = el("input", { type: "number", min: 1, max: 20, value: 2, required: true });
  const pace = el("input", {
    type: "number",
    min: 0,
    max: 3600,
    value: 0,
    step: "any",
    required: true,
  });
  /** @type {(label: string, control: HTMLElement) => HTMLElement} */
  const field = (label, control) => el("label", { class: "field" }, el("span", {}, label), control);
  return confirmOperation(
    cluster,
    { kind: "plan", plan: plan.id },
    {
      title: "Run this plan",
      action: "Run plan",
      choices: [
        {
          field: "accept_partial",
          label: "Some pods will stay. Cordon and move the others all the same.",
          offered: ({ details }) => details.needs_confirmation,
          required: true,
        },
      ],
      more: {
        element: el(
          "div",
          { class: "pace" },
          field("Steps at a time", concurrency),
          field("Seconds between moves", pace),
        ),
        value: () => ({ concurrency: concurrency.valueAsNumber, pace: pace.valueAsNumber }),
      },
    },
  );
}
