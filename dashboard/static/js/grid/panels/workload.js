import { el } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { banner } from "../../ui/notes.js";
import { listed } from "../hover.js";
import { byName } from "../layout.js";
import { groupOf } from "../load.js";
import { STATUS_WORDS } from "../tile.js";
import { facts, link, listing, planButton, podLink, section } from "./parts.js";

/** @import { Pod } from "../../feed/model.js" */
/** @import { Context, Panel } from "./parts.js" */

/**
 * While it is open, the workload's pods are the ones lit.
 * @param {Context} context
 * @param {string} key
 * @returns {Panel}
 */
export function workloadPanel({ scene }, key) {
  const [namespace = "", kind = "", name = ""] = key.split("/");

  function render() {
    const { workloads, nodes } = scene.store;
    const pods = [...(workloads.get(key)?.pods ?? [])];
    const [first] = pods;
    if (!first) return [banner("info", "This workload has no pods.")];
    const placed = pods.filter(({ node }) => node);
    /** @param {Pod} pod */
    const zone = (pod) => {
      const node = nodes.get(pod.node ?? "");
      return (node && groupOf(node, "zone")) ?? "No zone";
    };
    const statuses = tally(pods, ({ status }) => STATUS_WORDS[status]);
    const alike = pods.every(
      ({ requests }) => requests === first.requests || listed(requests) === listed(first.requests),
    );
    return [
      facts([
        ["Namespace", namespace],
        ["Pods", statuses.map(([word, amount]) => `${amount} ${word.toLowerCase()}`).join(", ")],
        ["Each asks for", alike ? listed(first.requests) : "Different amounts"],
      ]),
      !(first.isStatic || kind === "Pod") &&
        el(
          "div",
          { class: "row" },
          !first.isDaemon && planButton({ goal: "spread", workload: key }, "Spread…"),
          ["Deployment", "StatefulSet", "DaemonSet"].includes(kind) &&
            planButton({ goal: "make-room", rollout: key }, "Make room to roll…"),
        ),
      section(
        "By zone",
        bars(tally(placed, zone), (name) => el("span", {}, name)),
      ),
      section(
        "By node",
        bars(
          tally(placed, ({ node }) => node ?? ""),
          (name) => link(`node/${name}`, name),
        ),
      ),
      section(
        count(pods.length, "pod"),
        listing(pods, (pod) => [
          podLink(scene, pod),
          el("span", { class: "number" }, pod.node ?? "Pending"),
        ]),
      ),
    ];
  }

  return { kind: kind || "Workload", title: name, render };
}

/**
 * The most first.
 * @param {Pod[]} pods
 * @param {(pod: Pod) => string} nameOf
 */
function tally(pods, nameOf) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const name of pods.map(nameOf)) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1] || byName(a[0], b[0]));
}

/**
 * @param {[string, number][]} counts
 * @param {(name: string) => HTMLElement} label
 */
const bars = (counts, label) =>
  listing(counts, ([name, value]) => [
    label(name),
    el("progress", { value, max: counts[0]?.[1], "aria-hidden": "true" }),
    el("b", { class: "number" }, value),
  ]);
