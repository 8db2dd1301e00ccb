/** What `later.js` loads. */

import { attentionPanel } from "./panels/attention.js";
import { nodePanel } from "./panels/node.js";
import { operationsPanel } from "./panels/operations.js";
import { podPanel } from "./panels/pod.js";
import { workloadPanel } from "./panels/workload.js";

/** @import { Context, Panel } from "./panels/parts.js" */

export { PlanPanel } from "../plans/panel.js";
export { editResources } from "../slots/resources.js";
export { confirmOperation } from "../ui/confirm.js";
export { openDialog } from "../ui/dialog.js";
export { confirmMove } from "./move.js";
export { chooseTarget } from "./targets.js";

/** @type {Map<string, (context: Context, id: string) => Panel>} */
export const PANELS = new Map([
  ["attention", attentionPanel],
  ["node", nodePanel],
  ["operations", operationsPanel],
  ["pod", podPanel],
  ["workload", workloadPanel],
]);
