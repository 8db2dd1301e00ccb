/** The grid page, put together. */

import { Store } from "../feed/store.js";
import { editResources } from "../slots/resources.js";
import { byId } from "../ui/dom.js";
import { Grid } from "./grid.js";
import { watchHealth } from "./health.js";
import { watchLines } from "./lines.js";
import { cluster, connection, store } from "./live.js";
import { confirmMove } from "./move.js";
import { Operations } from "./operations.js";
import { watchSide } from "./panels/side.js";
import { Scene } from "./scene.js";
import { watchSummary } from "./summary.js";
import { watchToolbar } from "./toolbar.js";

const scene = new Scene(cluster, new Store());
const operations = new Operations(scene, connection);
const grid = new Grid(scene, ({ namespace, name, node }, target, { uid }) =>
  operations.follow(
    confirmMove(cluster, { kind: "move", namespace, pod: name, uid, target }, node),
  ),
);

// The snapshot can be a little old, with batches behind it. Drawn before those, the cards would
// open with holes where pods have left.
let drawing = false;
connection.onStatus(async ({ state }) => {
  if (state === "connecting" || drawing) return;
  drawing = true;
  scene.draw(store);
  // Plans are a fifth of the page's code, and the first picture needs none of it.
  const { PlanPanel } = await import("../plans/panel.js");
  new PlanPanel(grid, store).follow();
  byId("plan-button", HTMLButtonElement).disabled = false;
});
byId("sheet").addEventListener("click", ({ target }) => {
  const node =
    target instanceof Element && target.closest("[data-edit]")?.getAttribute("data-edit");
  if (node) operations.follow(editResources(cluster, node));
});
watchToolbar(grid);
watchLines(scene, connection);
watchSummary(scene);
watchHealth(scene, connection);
watchSide({ scene, grid, operations }, connection);
