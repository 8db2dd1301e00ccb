/** The slots page, put together. */

import { Connection } from "../feed/connection.js";
import { morph } from "../grid/morph.js";
import { siteUrl } from "../ui/api.js";
import { byId } from "../ui/dom.js";
import { banner } from "../ui/notes.js";
import { Activity } from "./activity.js";
import { MatrixPanel } from "./matrix.js";
import { PolicyPanel } from "./policies.js";
import { RolloutPanel } from "./rollouts.js";

/**
 * @typedef {object} Context
 * @property {string} cluster
 * @property {boolean} operates whether the user may change slots
 * @property {boolean} administers
 * @property {import("./counts.js").Follow} follow
 * @property {() => string[]} managed
 */

/** Forecasts depend on every pod, and no notice tells of those without slots. */
const FORECAST_EVERY_MS = 15_000;

/**
 * Runs `work` when asked, one at a time, and rests in between so that the watcher is left mostly free.
 * @param {() => Promise<unknown>} work
 */
function paced(work) {
  let [wanted, running] = [false, false];
  return async () => {
    wanted = true;
    if (running || document.hidden) return;
    running = true;
    while (wanted) {
      wanted = false;
      const began = performance.now();
      await work();
      await new Promise((rest) => setTimeout(rest, 250 + 3 * (performance.now() - began)));
    }
    running = false;
  };
}

const { cluster = "", role } = byId("slots").dataset;
const activity = new Activity(cluster);
/** @type {Context} */
const context = {
  cluster,
  operates: role !== "viewer",
  administers: role === "admin",
  follow: (asked) => activity.follow(asked),
  managed: () => matrix.managed,
};
const matrix = new MatrixPanel(context);
const panels = [matrix, new PolicyPanel(context), new RolloutPanel(context)];
const refreshers = panels.map((panel) => paced(() => panel.refresh()));
const refresh = () => refreshers.map((each) => each());

const connection = new Connection(siteUrl(`ws/v1/clusters/${cluster}`), null);
connection.onNotice("slots", refresh);
connection.onNotice("operation", ({ operation }) => activity.take([operation]));
connection.onNotice("resync", () => activity.refresh());
connection.onStatus(({ state, cause }) => {
  morph(byId("stale"), state === "stale" && banner("warn", `Not current. ${cause}`));
  if (state !== "stale") refresh();
});
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, FORECAST_EVERY_MS);
