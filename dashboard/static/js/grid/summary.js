/** The strip that sums up the cluster, and the key to the colours. */

import { byId, el } from "../ui/dom.js";
import { count, whole } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { concerns } from "./attention.js";
import { LINED, total } from "./load.js";
import { Meter } from "./meter.js";
import { morph } from "./morph.js";
import { STATUS_WORDS } from "./tile.js";

/** @import { Scene } from "./scene.js" */

const IN_KEY = 8;

/** @param {Scene} scene */
export function watchSummary(scene) {
  const meters = LINED.map((resource) => new Meter(resource));
  byId("totals").append(...meters.map(({ element }) => element));

  byId("key").addEventListener("click", ({ target }) => {
    const namespace = target instanceof Element && target.closest("button")?.dataset.namespace;
    if (namespace) scene.choose({ namespace });
  });

  function sumUp() {
    const nodes = [...scene.store.nodes.values()];
    const sum = total(nodes, [...LINED, "pods"]);
    const pods = (sum.requested.pods ?? 0) + scene.store.pending.size;
    morph(
      byId("census"),
      el("b", {}, count(scene.store.nodes.size, "node")),
      ` · ${count(pods, "pod")}`,
    );
    for (const meter of meters) meter.paint(sum, scene.view);
    const { usageUnavailable } = scene.store;
    const unmeasured = nodes.filter(({ ready, usage }) => ready && !usage).length;
    const inUse = unmeasured ? `in use (${count(unmeasured, "node")} not measured)` : "in use";
    byId("usage-key").textContent = usageUnavailable ? "usage unavailable" : inUse;
    byId("usage-key").title = usageUnavailable ?? "";
  }

  const parts = [sumUp, () => paintAttention(scene), () => paintKey(scene)];
  scene.subscribeSlowly(() => {
    if (!scene.store.loaded) return;
    byId("totals").hidden = false;
    paintMatches(scene);
    // Each walks the whole cluster. Apart, none of them makes a frame late.
    for (const [at, part] of parts.entries()) setTimeout(part, at * 20);
  });
}

/** @param {Scene} scene */
function paintMatches({ search, store }) {
  byId("matches").hidden = !search.active;
  byId("key").hidden = search.active;
  if (!search.active) return;
  let pods = 0;
  for (const lit of search.nodes.values()) pods += lit;
  const pending = [...store.pending].filter((pod) => search.lights(pod)).length;
  const placed = `${count(pods, "pod")} on ${count(search.nodes.size, "node")}`;
  const words = pending ? `${placed}, ${pending} pending` : placed;
  morph(byId("match-count"), search.nodes.size + pending ? words : "Nothing matches");
}

/** @param {Scene} scene */
function paintAttention(scene) {
  const found = concerns(scene);
  const badges = /** @type {const} */ (["bad", "warn"]).map((tone) => {
    const items = found.reduce((sum, one) => sum + (one.tone === tone ? one.items.length : 0), 0);
    return items > 0 && el("span", { class: `badge ${tone}` }, icon(tone), whole(items));
  });
  morph(byId("attention-count"), badges);
}

/** @param {Scene} scene */
function paintKey({ store, view, colours }) {
  const swatch = (/** @type {string} */ colour) => el("i", { class: `swatch ${colour}` });
  if (view.colour === "status") {
    const words = Object.entries(STATUS_WORDS);
    return morph(
      byId("key"),
      words.map(([status, word]) => el("span", {}, swatch(`by-${status}`), word)),
    );
  }
  const byNamespace = view.colour === "namespace";
  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const { key, namespace, pods } of store.workloads.values()) {
    const name = byNamespace ? namespace : key;
    const each = pods.values().next().value?.requests[view.size] ?? 0;
    weights.set(name, (weights.get(name) ?? 0) + each * pods.size);
  }
  const entries = biggest(weights)
    // By name, so that the key stays still while workloads scale.
    .sort()
    .map((name) =>
      byNamespace
        ? el("button", { "data-namespace": name }, swatch(colours.namespace(name)), name)
        : el(
            "button",
            { "data-show": `workload/${name}` },
            swatch(colours.workload(name)),
            store.workloads.get(name)?.name,
          ),
    );
  morph(byId("key"), entries);
}

/** In one pass: there can be ten thousand workloads. @param {Map<string, number>} weights */
function biggest(weights) {
  /** @type {[string, number][]} */
  let top = [];
  for (const entry of weights) {
    if (entry[1] <= (top[IN_KEY - 1]?.[1] ?? 0)) continue;
    top = [...top, entry].sort((a, b) => b[1] - a[1]).slice(0, IN_KEY);
  }
  return top.map(([name]) => name);
}
