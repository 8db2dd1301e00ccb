import { clusterPath, get } from "../../ui/api.js";
import { el } from "../../ui/dom.js";
import { ago, count, quantity, resourceName } from "../../ui/format.js";
import { banner, notes } from "../../ui/notes.js";
import { findings, sentence } from "../fit.js";
import { byName } from "../layout.js";
import { traits } from "../tile.js";
import {
  eventsSection,
  factRows,
  facts,
  labelList,
  link,
  listing,
  muted,
  planButton,
  Remote,
  section,
  trail,
} from "./parts.js";

/** @import { Pod } from "../../feed/model.js" */
/** @import { Fit } from "../fit.js" */
/** @import { Context, Panel } from "./parts.js" */

/** @type {Record<string, string>} */
const TONES = { Ready: "good", Pending: "warn", "Not ready": "warn", "Crash-looping": "bad" };

/**
 * @param {Context} context
 * @param {string} key
 * @returns {Panel}
 */
export function podPanel({ scene, grid }, key) {
  const [namespace = "", name = ""] = key.split("/");
  const path = clusterPath(scene.cluster, "pods", namespace, name);
  const current = () => scene.store.pods.get(key);
  /** @type {<T>(ask: (pod: Pod) => Promise<T> | undefined) => Remote<T | undefined>} */
  const whileThere = (ask) =>
    new Remote(async () => {
      const pod = current();
      return pod && ask(pod);
    });
  const detail = whileThere(() => get(path));
  const usage = whileThere(({ node }) => (node ? get(`${path}/usage`) : undefined));
  const events = whileThere(() => get(`${path}/events`));
  // Only a pending pod's verdicts are shown here, and they cost the watcher a pass over every node.
  const fit = whileThere((pod) => (pod.node ? undefined : grid.judge(pod)));
  const history = trail({ cluster: scene.cluster, namespace, pod: name });

  function move() {
    const pod = current();
    if (pod) grid.moveTo(pod);
  }

  function render() {
    const pod = current();
    if (!pod) return [banner("info", "This pod is gone."), history.render()];
    const progress = scene.progress.get(key);
    const { kind, name, key: workload } = pod.workload;
    return [
      el(
        "div",
        { class: "row spread" },
        el(
          "div",
          { class: "row" },
          traits(pod).map((word) => el("span", { class: `badge ${TONES[word] ?? ""}` }, word)),
        ),
        el("button", { class: "button primary", onclick: move }, "Move to…"),
      ),
      el("div", { hidden: !progress }, progress && banner("info", progress)),
      !pod.node &&
        section(
          "Why is it not running?",
          fit.show((answer) => answer && whyPending(answer)),
          el("div", { class: "row" }, planButton({ goal: "make-room", pod: key }, "Make room…")),
        ),
      section(
        "Placement",
        facts([
          ["Node", pod.node ? link(`node/${pod.node}`, pod.node) : "None yet"],
          ["Namespace", namespace],
          [
            kind === "Pod" ? "Owner" : kind,
            kind === "Pod" ? "None" : link(`workload/${workload}`, name),
          ],
          Boolean(detail.value?.reason) && ["Reason", detail.value.reason],
          Boolean(detail.value?.created) && ["Created", ago(detail.value.created)],
          ...(detail.value ? factRows(detail.value) : []),
        ]),
        detail.error && muted(detail.error),
      ),
      section(
        "Resources",
        resources(pod, usage.value),
        usage.value?.unavailable && muted(usage.value.unavailable),
      ),
      eventsSection(events),
      history.render(),
      section("Labels", labelList(pod.labels)),
    ];
  }

  return {
    kind: "Pod",
    title: name,
    render,
    remotes: [detail, usage, events, fit, history.records],
    version: () => `${current()?.node} ${current()?.status}`,
  };
}

/**
 * @param {Pod} pod
 * @param {Record<string, number | null> | undefined} usage
 */
function resources({ requests, limits }, usage) {
  const names = [...new Set(["cpu", "memory", ...Object.keys(requests)])].filter(
    (name) => name !== "pods",
  );
  /** @type {(resource: string, amount: number | null | undefined, otherwise: string) => HTMLElement} */
  const cell = (resource, amount, otherwise) =>
    el(
      "td",
      { class: "number" },
      amount == null ? el("span", { class: "muted" }, otherwise) : quantity(resource, amount),
    );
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
        ["Request", "In use", "Limit"].map((title) => el("th", { class: "number" }, title)),
      ),
    ),
    el(
      "tbody",
      {},
      names.map((name) =>
        el(
          "tr",
          {},
          el("th", { scope: "row" }, resourceName(name)),
          cell(name, requests[name], "none"),
          cell(name, usage?.[name], "–"),
          cell(name, limits[name], "none"),
        ),
      ),
    ),
  );
}

/** @param {Fit} fit */
function whyPending({ summary, remedies, notes: remarks, verdicts }) {
  const nodes = [...verdicts.values()].sort(
    (a, b) => a.reasons.length - b.reasons.length || byName(a.name, b.name),
  );
  return [
    summary && el("p", {}, sentence(summary)),
    remarks.length > 0 &&
      notes(remarks.map(({ message }) => ({ tone: "info", message: sentence(message) }))),
    remedies.length > 0 && [
      el("h4", {}, "Any one of these would let it run"),
      notes(remedies.map(({ message }) => ({ tone: "info", message: sentence(message) }))),
    ],
    el(
      "details",
      {},
      el("summary", {}, `The reasons on each of ${count(nodes.length, "node")}`),
      listing(
        nodes,
        (verdict) => [
          el(
            "div",
            {},
            link(`node/${verdict.name}`, verdict.name),
            verdict.verdict === "fits" && " fits",
            notes(findings(verdict)),
          ),
        ],
        50,
      ),
    ),
  ];
}
