/** The target and alarm lines: the cluster's, which an admin sets, or this view's own. */

import { clusterPath, explain, get, request } from "../ui/api.js";
import { byId, el } from "../ui/dom.js";
import { tools } from "./later.js";

/** @import { Connection } from "../feed/connection.js" */
/** @import { Scene } from "./scene.js" */

/**
 * @param {Scene} scene
 * @param {Connection} connection
 */
export function watchLines(scene, connection) {
  const button = byId("lines");
  const { target, alarm, settable } = button.dataset;
  const show = () => {
    byId("lines-figures").textContent = `${scene.view.target}% · ${scene.view.alarm}%`;
  };
  scene.followLines({ target: Number(target), alarm: Number(alarm) }, location.search);
  show();
  scene.subscribe(({ before }) => before && show());
  // After a failure, the next connection asks again.
  const refresh = () =>
    scene.drawn
      .then(() => get(clusterPath(scene.cluster, "lines")))
      .then((lines) => scene.followLines(lines), explain);
  connection.onNotice("lines", refresh);
  connection.onNotice("resync", refresh);
  button.addEventListener("click", () => setLines(scene, settable !== undefined));
}

/**
 * @param {Scene} scene
 * @param {boolean} settable whether the user may set the cluster's
 */
async function setLines(scene, settable) {
  const { openDialog } = await tools();
  const input = (/** @type {number} */ value) =>
    el("input", { type: "number", min: 1, max: 100, required: true, value, oninput: check });
  const [target, alarm] = [input(scene.view.target), input(scene.view.alarm)];
  const shared = el("input", { type: "checkbox", checked: settable });
  function check() {
    const crossed = target.valueAsNumber > alarm.valueAsNumber;
    alarm.setCustomValidity(crossed ? "The alarm line cannot lie below the target line." : "");
  }
  openDialog({
    title: "Target and alarm lines",
    cluster: scene.cluster,
    action: "Set lines",
    body: [
      el("p", { class: "muted" }, "Requests of CPU and memory, in per cent of a node's capacity."),
      el("label", { class: "field" }, el("span", {}, "Target line"), target),
      el("label", { class: "field" }, el("span", {}, "Alarm line"), alarm),
      settable
        ? el("label", { class: "check" }, shared, "For everyone, and for previews and forecasts")
        : el("p", { class: "muted" }, "For this view and its link. An admin sets the cluster's."),
    ],
    async submit() {
      const lines = { target: target.valueAsNumber, alarm: alarm.valueAsNumber };
      if (shared.checked) {
        scene.followLines(
          await request("PUT", clusterPath(scene.cluster, "lines"), { body: lines }),
        );
      }
      scene.choose(lines);
      return true;
    },
  });
}
