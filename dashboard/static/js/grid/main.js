/** The grid page, put together. */

import { Store } from "../feed/store.js";
import { byId } from "../ui/dom.js";
import { Grid } from "./grid.js";
import { watchHealth } from "./health.js";
import { tools } from "./later.js";
import { watchLines } from "./lines.js";
import { cluster, connection, store } from "./live.js";
import { Operations } from "./operations.js";
import { watchSide } from "./panels/side.js";
import { Scene } from "./scene.js";
import { watchSummary } from "./summary.js";
import { watchToolbar } from "./toolbar.js";

const scene = new Scene(cluster, new Store());
const operations = new Operations(scene, connection);
const planShown = () => new URLSearchParams(location.search).get("plan");
const grid = new Grid(scene, async ({ namespace, name, node }, target, { uid }) => {
  const { confirmMove } = await tools();
  // The Back button can lead to a draft before its code has loaded.
  if (planShown() === "draft") return;
  operations.follow(
    confirmMove(cluster, { kind: "move", namespace, pod: name, uid, target }, node),
  );
});

// The snapshot can be a little old, with batches behind it. Drawn before those, the cards would
// open with holes where pods have left.
let drawing = false;
connection.onStatus(async ({ state }) => {
  if (state === "connecting" || drawing) return;
  drawing = true;
  // Under a plan, the live cluster would take drags meant for the draft, and shift as the panel opens.
  if (planShown()) await tools();
  scene.draw(store);
  if (!planShown()) await scene.drawn;
  const { PlanPanel } = await tools();
  new PlanPanel(grid, store).follow();
  byId("plan-button", HTMLButtonElement).disabled = false;
});
byId("sheet").addEventListener("click", async ({ target }) => {
  const node =
    target instanceof Element && target.closest("[data-edit]")?.getAttribute("data-edit");
  if (node && planShown() !== "draft") {
    operations.follow((await tools()).editResources(cluster, node));
  }
});
watchToolbar(grid);
watchLines(scene, connection);
watchSummary(scene);
watchHealth(scene, connection);
watchSide({ scene, grid, operations }, connection);
