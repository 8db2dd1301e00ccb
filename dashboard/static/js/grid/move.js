/** What a drop leads to: the confirmation of a move. */

import { confirmOperation } from "../ui/confirm.js";
import { el } from "../ui/dom.js";
import { sentence } from "./fit.js";

/** @import { OperationRequest, Preview } from "../ui/confirm.js" */

/**
 * @param {string} cluster
 * @param {OperationRequest} request
 * @param {string | null} source the node that the pod is on
 */
export function confirmMove(cluster, request, source) {
  /** @param {Preview} preview */
  const describe = ({ details: { why } }) => [
    el(
      "div",
      { class: "route" },
      el("b", {}, source ?? "Pending"),
      el("span", { class: "route-line" }, el("span", { class: "visually-hidden" }, " to ")),
      el("b", {}, String(request.target)),
    ),
    why && el("p", {}, sentence(why)),
  ];
  return confirmOperation(cluster, request, {
    title: `Move ${request.namespace}/${request.pod}`,
    action: "Move pod",
    describe,
    agreed: ({ details }) => ({ strategy: details.strategy }),
    choices: [
      {
        field: "confirm_recreate",
        label: "Nothing will replace this pod. Delete it, and make it again from its manifest.",
        offered: ({ details }) => details.needs_confirmation,
        required: true,
      },
      {
        field: "carry_slot",
        label: source
          ? `Carry its slot along: ${request.target} gains one, and ${source} loses one.`
          : `Give it a new slot: ${request.target} gains one.`,
        offered: ({ details }) => details.can_carry_slot,
      },
    ],
  });
}
