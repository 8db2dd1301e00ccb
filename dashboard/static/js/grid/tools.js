/** What `later.js` loads. */

export { PlanPanel } from "../plans/panel.js";
export { editResources } from "../slots/resources.js";
export { confirmOperation } from "../ui/confirm.js";
export { openDialog } from "../ui/dialog.js";
export { confirmMove } from "./move.js";
export { attentionPanel } from "./panels/attention.js";
export { nodePanel } from "./panels/node.js";
export { operationsPanel } from "./panels/operations.js";
export { podPanel } from "./panels/pod.js";
export { workloadPanel } from "./panels/workload.js";
export { chooseTarget } from "./targets.js";
