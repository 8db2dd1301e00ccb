/** The latest changes to slots: progress while they run, then each node's result and an undo. */

import { morph } from "../grid/morph.js";
import { clusterPath, explain, get, post, siteUrl } from "../ui/api.js";
import { confirmOperation } from "../ui/confirm.js";
import { openDialog } from "../ui/dialog.js";
import { byId, el } from "../ui/dom.js";
import { ago } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";
import { confirmChanges, listing, shown } from "./counts.js";

/** @import { Operation } from "../ui/confirm.js" */

const KINDS = /^(set-resources?|restore-resource|adopt-resource|slot-workload)$/;
const KEPT = 5;

/** @param {Operation} operation */
const isActive = ({ state }) => state === "queued" || state === "running";

/** @param {Operation} operation */
const tone = ({ state }) =>
  state === "succeeded" ? "good" : state === "cancelled" ? "info" : "bad";

export class Activity {
  #cluster;
  /** @type {Map<string, Operation>} */
  #known = new Map();
  /** @type {Set<string>} Asked for in this tab, which therefore tells how they end. */
  #own = new Set();

  /** @param {string} cluster */
  constructor(cluster) {
    this.#cluster = cluster;
    byId("activity").addEventListener("click", ({ target }) => {
      const button = target instanceof HTMLElement && target.dataset;
      const operation = button && this.#known.get(button.id ?? "");
      if (!button || !operation) return;
      if (button.do === "undo") this.#undo(operation);
      else if (button.do === "results") this.#results(operation);
      else post(`operations/${operation.id}/cancel`).catch((error) => toast("bad", explain(error)));
    });
  }

  async refresh() {
    // The matrix shows the cause of any failure here.
    const page = await get(clusterPath(this.#cluster, "operations")).catch((e) => void explain(e));
    if (page) this.take(page.items);
  }

  /** @param {Promise<Operation | null>} asked */
  async follow(asked) {
    const operation = await asked;
    if (!operation) return;
    this.#own.add(operation.id);
    // A notice may have come before the answer, and is the newer of the two.
    this.take([this.#known.get(operation.id) ?? operation]);
  }

  /** @param {Operation[]} operations */
  take(operations) {
    for (const operation of operations) {
      const known = this.#known.get(operation.id);
      if (known && !isActive(known) && isActive(operation)) continue;
      if (KINDS.test(operation.kind) || this.#own.has(operation.id)) {
        this.#known.set(operation.id, operation);
      }
      if (isActive(operation) || !this.#own.delete(operation.id)) continue;
      const undo = { label: "Undo", run: () => this.#undo(operation) };
      toast(tone(operation), operation.message, operation.reverse ? undo : undefined);
    }
    const recent = [...this.#known.values()]
      .sort((a, b) => b.created.localeCompare(a.created))
      .filter((operation, at) => at < KEPT || isActive(operation));
    this.#known = new Map(recent.map((operation) => [operation.id, operation]));
    byId("activity").hidden = !recent.length;
    morph(byId("activity-list"), recent.map(item));
    const running = recent.findLast(isActive);
    morph(
      byId("progress"),
      running && el("span", { class: "badge info" }, icon("busy"), running.message),
    );
  }

  /** @param {Operation} operation */
  #undo({ reverse, summary }) {
    if (!reverse) return;
    const title = `Undo: ${summary}`;
    this.follow(
      reverse.changes
        ? confirmChanges(this.#cluster, reverse, title)
        : confirmOperation(this.#cluster, reverse, { title, action: "Undo" }),
    );
  }

  /** @param {Operation} operation */
  #results({ summary, result }) {
    /** @type {Record<string, any>[]} Trouble first, since a long list is cut short. */
    const nodes = [...result.nodes].sort(
      (a, b) => +(a.outcome === "done") - +(b.outcome === "done"),
    );
    const body = listing("Results", ["Node", "Resource", "Change", "Result"], nodes, (each) => [
      el("td", {}, each.node),
      el("td", {}, each.resource),
      el("td", {}, `${shown(each.before)} → ${shown(each.after)}`),
      el("td", {}, each.message ? `${each.outcome}: ${each.message}` : each.outcome),
    ]);
    openDialog({ title: summary, cluster: this.#cluster, wide: true, body });
  }
}

/** @param {Operation} operation */
function item(operation) {
  const { id, summary, message, actor, created, result, reverse, cancellable } = operation;
  /** @type {(action: string, text: string) => HTMLElement} */
  const button = (action, text) =>
    el("button", { class: "button small", "data-do": action, "data-id": id }, text);
  const active = isActive(operation);
  return el(
    "li",
    { class: active ? "" : tone(operation) },
    icon(active ? "busy" : tone(operation)),
    el(
      "div",
      {},
      el("a", { href: siteUrl(`operations/${id}`) }, summary),
      el("small", { class: "aside" }, `${message} · ${actor}, ${ago(created)}`),
    ),
    result.nodes?.length > 1 && button("results", "Results"),
    reverse && button("undo", "Undo…"),
    cancellable && button("cancel", "Cancel"),
  );
}
