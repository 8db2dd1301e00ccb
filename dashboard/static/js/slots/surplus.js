/** The offer to move the pods that a node has beyond its count. */

import { confirmMove } from "../grid/move.js";
import { clusterPath, explain, get } from "../ui/api.js";
import { openDialog } from "../ui/dialog.js";
import { el, fill } from "../ui/dom.js";
import { banner } from "../ui/notes.js";
import { smallButton, table } from "./counts.js";

/** @import { OperationRequest } from "../ui/confirm.js" */

/**
 * @param {import("./page.js").Context} context
 * @param {string} node
 * @param {string} resource
 */
export async function offerSurplus({ cluster, follow }, node, resource) {
  const body = el("div", { class: "stack" }, el("p", { class: "muted" }, "Looking for room…"));
  openDialog({ title: `Surplus of ${resource} on ${node}`, cluster, body });

  /** @param {OperationRequest} move */
  function row(move) {
    const button = smallButton("Move…", async () => {
      const asked = confirmMove(cluster, move, node);
      follow(asked);
      if (await asked) button.replaceWith("Asked for");
    });
    const cells = [`${move.namespace}/${move.pod}`, String(move.target), button];
    return el(
      "tr",
      {},
      cells.map((each) => el("td", {}, each)),
    );
  }

  try {
    const { moves, left } = await get(clusterPath(cluster, "slots", "surplus"), { node, resource });
    const stuck = `${left} would remain: no other node has room, or the pods cannot move.`;
    fill(
      body,
      el("p", {}, "Lowering a count evicts nothing. Pods beyond it stay until they are moved."),
      moves.length > 0 && table(["Pod", "Best target", "Move"], moves.map(row)),
      left > 0 && banner("warn", `${stuck} Raise the count on another node first.`),
    );
  } catch (error) {
    fill(body, banner("bad", explain(error)));
  }
}
