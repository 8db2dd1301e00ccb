/** The cluster's recent operations, kept current, and their traces on the tiles. */

import { clusterPath, explain, get, post } from "../ui/api.js";
import { byId, el } from "../ui/dom.js";
import { toast } from "../ui/toast.js";
import { tools } from "./later.js";
import { morph } from "./morph.js";

/** @import { Connection } from "../feed/connection.js" */
/** @import { Operation } from "../ui/confirm.js" */
/** @import { Scene } from "./scene.js" */

/** Finished operations beyond these are left to the history page. */
const KEPT = 30;

/** @param {Operation} operation */
export const isActive = ({ state }) => state === "queued" || state === "running";

/** Answers and notices race. This number never falls as an operation goes on. @param {Operation} operation */
const advance = (operation) =>
  isActive(operation)
    ? operation.steps.reduce(
        (sum, step) => sum + Number(Boolean(step.started)) + Number(Boolean(step.finished)),
        0,
      )
    : Infinity;

export class Operations {
  /** @type {Operation[]} The active ones first, and then the newest. */
  recent = [];
  /** Why the list may be incomplete. */
  error = "";

  #scene;
  /** @type {Map<string, Operation>} */
  #known = new Map();
  /** @type {Set<string>} Asked for in this tab, which therefore tells how they end. */
  #own = new Set();

  /**
   * @param {Scene} scene
   * @param {Connection} connection
   */
  constructor(scene, connection) {
    this.#scene = scene;
    connection.onNotice("operation", ({ operation }) => this.#take([operation]));
    connection.onNotice("resync", () => this.#fetch());
    if (connection.status.state !== "connecting") this.#fetch();
  }

  /**
   * Shows the operation that a confirmation leads to, if it leads to one.
   * @param {Promise<Operation | null | undefined | void>} confirmed
   */
  async follow(confirmed) {
    const operation = await confirmed;
    if (!operation) return;
    this.#own.add(operation.id);
    this.#take([operation]);
    // Where the panel would cover the grid, the tile's own progress is the better thing to see.
    if (matchMedia("(width > 900px)").matches) this.#scene.choose({ show: "operations" });
  }

  /** @param {Operation} operation */
  async cancel({ id }) {
    try {
      this.#take([await post(`operations/${id}/cancel`)]);
      this.#scene.redraw({ urgent: true });
    } catch (error) {
      toast("bad", explain(error));
    }
  }

  /** @param {Operation} operation */
  async reverse({ kind, reverse, result, node, summary }) {
    if (!reverse) return;
    const { cluster } = this.#scene;
    const { confirmMove, confirmOperation } = await tools();
    this.follow(
      kind === "move"
        ? confirmMove(cluster, reverse, result.node ?? node)
        : confirmOperation(cluster, reverse, { title: `Undo: ${summary}`, action: "Undo" }),
    );
  }

  async #fetch() {
    await this.#scene.drawn;
    const path = clusterPath(this.#scene.cluster, "operations");
    try {
      const pages = await Promise.all([get(path), get(path, { active: true })]);
      const listed = pages.flatMap(({ items }) => items);
      // What ended while the page was away may have dropped off the list since.
      const lost = this.recent.filter(
        (old) => isActive(old) && !listed.some(({ id }) => id === old.id),
      );
      this.error = "";
      this.#take([
        ...listed,
        ...(await Promise.all(lost.map(({ id }) => get(`operations/${id}`)))),
      ]);
    } catch (error) {
      this.error = explain(error);
      this.#take([]);
    }
  }

  /** @param {Operation[]} operations */
  #take(operations) {
    for (const fresh of operations) {
      const known = this.#known.get(fresh.id);
      const operation = known && advance(known) > advance(fresh) ? known : fresh;
      this.#known.set(operation.id, operation);
      if (!isActive(operation) && this.#own.delete(operation.id)) this.#announce(operation);
    }
    const all = [...this.#known.values()].sort((a, b) => b.created.localeCompare(a.created));
    const active = all.filter(isActive);
    this.recent = [...active, ...all.filter((one) => !isActive(one)).slice(0, KEPT)];
    this.#known = new Map(this.recent.map((operation) => [operation.id, operation]));
    morph(
      byId("operations-count"),
      active.length > 0 && el("span", { class: "badge info" }, active.length),
    );
    this.#trace(active.filter(({ kind }) => kind === "move"));
  }

  /** @param {Operation[]} moves */
  #trace(moves) {
    const scene = this.#scene;
    const touched = () => [
      ...scene.incoming.keys(),
      ...[...scene.progress.keys()].map((key) => scene.store.pods.get(key)?.node ?? ""),
    ];
    const before = touched();
    scene.progress.clear();
    scene.incoming.clear();
    for (const { namespace, pod, node, steps } of moves) {
      const step = steps.findLast(({ started }) => started)?.title ?? "Queued";
      scene.progress.set(`${namespace}/${pod}`, `${step} → ${node}`);
      scene.incoming.set(node, (scene.incoming.get(node) ?? 0) + 1);
    }
    scene.redraw({ nodes: [...before, ...touched()] });
  }

  /** @param {Operation} operation */
  #announce(operation) {
    const { state, kind, summary, message, reverse } = operation;
    const tone = state === "succeeded" ? "good" : state === "cancelled" ? "info" : "bad";
    const undo = {
      label: kind === "move" ? "Move back" : "Undo",
      run: () => this.reverse(operation),
    };
    toast(tone, message || `${summary}: ${state}.`, reverse ? undo : undefined);
  }
}
