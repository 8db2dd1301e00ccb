/** Drags and slot edits that pile up against the projected cluster. */

import { asFit, findings } from "../grid/fit.js";
import { byName } from "../grid/layout.js";
import { extendedResources } from "../grid/load.js";
import { clusterPath, post } from "../ui/api.js";
import { openDialog } from "../ui/dialog.js";
import { el } from "../ui/dom.js";
import { input, select } from "./fields.js";
import { podKey } from "./shapes.js";

/** @import { Pod } from "../feed/model.js" */
/** @import { Store } from "../feed/store.js" */
/** @import { Fit } from "../grid/fit.js" */
/** @import { Scene } from "../grid/scene.js" */
/** @import { Edits } from "./projection.js" */
/** @import { Goal } from "./shapes.js" */

/**
 * @typedef {object} Contents
 * @property {{namespace: string, pod: string, uid: string, target: string, doubt: string}[]} moves
 * @property {Edits["slots"]} slots each is the count at the end, whatever is carried
 * @property {{node: string, cordoned: boolean}[]} cordons from a plan that was made a draft
 * @property {string[]} carried the slots that can go along with pods, as the server last said
 * @property {boolean} carry
 * @property {string} reviewed the plan that was made of it as it is now, whose run uses it up
 */

/** @returns {Contents} */
const empty = () => ({ moves: [], slots: [], cordons: [], carried: [], carry: true, reviewed: "" });

export class Draft {
  #scene;
  #live;
  #changed;
  #storage;
  /** Counts the user's changes. */
  revision = 0;

  /**
   * It outlasts a reload, but not its tab.
   * @param {Scene} scene
   * @param {Store} live
   * @param {() => void} changed
   */
  constructor(scene, live, changed) {
    this.#scene = scene;
    this.#live = live;
    this.#changed = changed;
    this.#storage = `podyard.draft.${scene.cluster}`;
    /** @type {Contents} */
    this.contents = { ...empty(), ...JSON.parse(sessionStorage.getItem(this.#storage) ?? "{}") };
  }

  /** @param {Partial<Contents>} changes */
  change(changes) {
    this.revision += 1;
    this.note({ ...changes, reviewed: "" });
  }

  /** Keeps what the server has said about it. @param {Partial<Contents>} changes */
  note(changes) {
    Object.assign(this.contents, changes);
    sessionStorage.setItem(this.#storage, JSON.stringify(this.contents));
    this.#changed();
  }

  clear() {
    this.change(empty());
  }

  /** @returns {Goal} */
  goal() {
    const { moves, slots, cordons, carry } = this.contents;
    const { target, alarm } = this.#scene.view;
    const edits = moves.map(({ doubt: _, ...move }) => move);
    return { goal: "by-hand", moves: edits, slots, cordons, carry_slots: carry, target, alarm };
  }

  /** @returns {Edits} */
  edits() {
    const { moves, slots, cordons, carry, carried } = this.contents;
    const { nodes, pods } = this.#live;
    /** @type {Map<string, Edits["slots"][number]>} */
    const counts = new Map();
    /** @type {(node: string, resource: string, by: number) => void} */
    const shift = (node, resource, by) => {
      const cell = `${node} ${resource}`;
      const now = counts.get(cell)?.count ?? nodes.get(node)?.capacity[resource];
      if (now !== undefined) counts.set(cell, { node, resource, count: Math.max(0, now + by) });
    };
    for (const move of carry ? moves : []) {
      const pod = pods.get(podKey(move));
      for (const resource of carried) {
        const amount = pod?.requests[resource];
        if (!amount || !pod.node) continue;
        shift(move.target, resource, amount);
        shift(pod.node, resource, -amount);
      }
    }
    return {
      moves: new Map(moves.map((move) => [podKey(move), move.target])),
      slots: [...counts.values(), ...slots],
      cordons: new Map(cordons.map(({ node, cordoned }) => [node, cordoned])),
    };
  }

  /** @param {Pod} pod */
  async judge({ namespace, name, node }) {
    const path = clusterPath(this.#scene.cluster, "drafts", "previews");
    const { fit, carried } = await post(path, { namespace, pod: name, draft: this.goal() });
    this.contents.carried = carried;
    const judged = asFit(fit);
    return { ...judged, best: judged.best.filter((verdict) => verdict.name !== node) };
  }

  /**
   * Takes a drop at once, so that a reload, a review or the next drag has it while its verdict is
   * on the way. One that does not fit is kept too: in a swap, the room comes with a later drag.
   * @param {Pod} pod
   * @param {string} target
   * @returns {(fit: Fit | string) => void} takes the verdict, or the reason that there is none
   */
  sketch({ key, namespace, name }, target) {
    const others = () => this.contents.moves.filter((each) => podKey(each) !== key);
    const earlier = this.contents.moves.filter((each) => podKey(each) === key);
    const move = { namespace, pod: name, uid: "", target, doubt: "" };
    const home = target === this.#live.pods.get(key)?.node;
    this.change({ moves: home ? others() : [...others(), move] });
    return (fit) => {
      if (!this.contents.moves.includes(move)) return;
      if (typeof fit === "string" || !fit.movable) {
        return this.change({ moves: [...others(), ...earlier] });
      }
      const verdict = fit.verdicts.get(target);
      move.uid = fit.uid;
      if (verdict && verdict.verdict !== "fits") move.doubt = findings(verdict)[0]?.message ?? "";
      this.note({});
    };
  }

  /** Becomes a goal by hand, less the pods that were left out of it. @param {Goal} goal */
  adopt({ moves, slots, cordons, exclude, carry_slots: carry }) {
    const doubts = new Map(this.contents.moves.map((m) => [`${podKey(m)} ${m.target}`, m.doubt]));
    const kept = /** @type {Contents["moves"]} */ (moves)
      .filter((move) => !exclude.includes(podKey(move)))
      .map((move) => ({ ...move, doubt: doubts.get(`${podKey(move)} ${move.target}`) ?? "" }));
    this.change({ moves: kept, slots, cordons, carry });
  }

  /** @param {string} [chosen] a node */
  editSlots(chosen) {
    const { nodes } = this.#scene.store;
    const names = [...nodes.keys()].sort(byName);
    const first = nodes.get(chosen ?? names[0] ?? "");
    const known = [...new Set([...nodes.values()].flatMap(extendedResources))].sort();
    const resource = (first && extendedResources(first)[0]) ?? known[0];
    const fields = [
      select(
        "node",
        "Node",
        names.map((name) => [name, name]),
        chosen,
      ),
      input("resource", "Slot", {
        required: true,
        list: "draft-slots",
        placeholder: "example.com/slot",
        pattern: "[a-z0-9.\\-]+/[A-Za-z0-9._\\-]+",
        value: resource,
      }),
      input(
        "count",
        "Count",
        {
          type: "number",
          min: 0,
          max: 1e6,
          autofocus: true,
          value: first?.capacity[resource ?? ""],
        },
        "What the node has once the draft has run. Leave it empty to remove the slot.",
      ),
    ];
    openDialog({
      title: "Change slots in the draft",
      action: "Add to draft",
      body: [
        fields.map(({ element }) => element),
        el(
          "datalist",
          { id: "draft-slots" },
          known.map((value) => el("option", { value })),
        ),
      ],
      submit: () => {
        const edit = Object.assign({ count: null }, ...fields.map(({ value }) => value()));
        const others = this.contents.slots.filter(
          ({ node, resource }) => node !== edit.node || resource !== edit.resource,
        );
        this.change({ slots: [...others, edit] });
        return true;
      },
    });
  }
}
