import { nodeControls, reservation } from "../../slots/controls.js";
import { clusterPath, get } from "../../ui/api.js";
import { el } from "../../ui/dom.js";
import { ago, count, percent, quantity } from "../../ui/format.js";
import { banner } from "../../ui/notes.js";
import { flagBadge } from "../card.js";
import { extendedResources, flags, share, taintText } from "../load.js";
import {
  eventsSection,
  factRows,
  facts,
  labelList,
  lines,
  listing,
  muted,
  planButton,
  podLink,
  Remote,
  section,
  trail,
} from "./parts.js";

/** @import { Node } from "../../feed/model.js" */
/** @import { Context, Panel } from "./parts.js" */

/**
 * @param {Context} context
 * @param {string} name
 * @returns {Panel}
 */
export function nodePanel({ scene, operations }, name) {
  const path = clusterPath(scene.cluster, "nodes", name);
  const detail = new Remote(() => get(path));
  const events = new Remote(() => get(`${path}/events`));
  const history = trail({ cluster: scene.cluster, node: name });

  function render() {
    const node = scene.store.nodes.get(name);
    if (!node) return [banner("info", "This node is gone."), history.render()];
    const { size } = scene.view;
    const marks = flags(node);
    const pods = [...node.pods].sort((a, b) => (b.requests[size] ?? 0) - (a.requests[size] ?? 0));
    const taken = (/** @type {string} */ resource) =>
      `${node.requested[resource] ?? 0} of ${node.allocatable[resource] ?? "?"} ${resource}`;
    return [
      el(
        "div",
        { class: "row" },
        node.ready && el("span", { class: "badge good" }, "Ready"),
        marks.map(flagBadge),
      ),
      !node.missing && nodeControls(scene.cluster, node, (asked) => operations.follow(asked)),
      section(
        "Resources",
        machine(node),
        reservation(node, scene.view.alarm),
        scene.store.usageUnavailable && muted(scene.store.usageUnavailable),
      ),
      section(
        "Placement",
        facts([
          ["Taints", node.taints.length ? lines(node.taints.map(taintText)) : "None"],
          ["Taken", lines(["pods", ...extendedResources(node)].map(taken))],
          Boolean(detail.value?.created) && ["Joined", ago(detail.value.created)],
          ...(detail.value ? factRows(detail.value) : []),
        ]),
        detail.error && muted(detail.error),
      ),
      section(
        "Pods",
        listing(
          pods,
          (pod) => [
            podLink(scene, pod),
            el("span", { class: "number" }, quantity(size, pod.requests[size] ?? 0)),
          ],
          256,
        ),
        node.hidden && muted(`${count(node.hidden.pods ?? 0, "pod")} in other namespaces.`),
        el("div", { class: "row" }, planButton({ goal: "drain", nodes: [name] }, "Drain…")),
      ),
      eventsSection(events),
      history.render(),
      section("Labels", labelList(node.labels)),
    ];
  }

  function version() {
    const node = scene.store.nodes.get(name);
    return JSON.stringify([node?.ready, node?.taints, node?.allocatable]);
  }

  return { kind: "Node", title: name, render, version, remotes: [detail, events, history.records] };
}

/** @param {Node} node */
function machine(node) {
  /** @type {(title: string, say: (resource: string) => string) => HTMLElement} */
  const row = (title, say) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, title),
      ["cpu", "memory"].map((resource) => el("td", { class: "number" }, say(resource))),
    );
  /** @type {(amounts: Record<string, number> | null, otherwise: string) => (resource: string) => string} */
  const of = (amounts, otherwise) => (resource) => {
    const amount = amounts?.[resource];
    return amount === undefined ? otherwise : quantity(resource, amount);
  };
  return el(
    "table",
    { class: "table" },
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        el("td"),
        ["CPU", "Memory"].map((title) => el("th", { class: "number" }, title)),
      ),
    ),
    el(
      "tbody",
      {},
      row("Capacity", of(node.capacity, "unknown")),
      row("Reserved", (resource) => {
        const reserved = (node.capacity[resource] ?? NaN) - (node.allocatable[resource] ?? NaN);
        return Number.isNaN(reserved) ? "unknown" : quantity(resource, reserved);
      }),
      row("Allocatable", of(node.allocatable, "unknown")),
      row("Requested", of(node.requested, "none")),
      row("… of capacity", (resource) => {
        const full = share(node, resource);
        return full === null ? "unknown" : percent(full);
      }),
      row("In use", of(node.usage, "unavailable")),
      row("Limits", of(node.limits, "none")),
    ),
  );
}
