/** All that the page draws: a store, the user's choices, and what is laid over them. */

import { Colours } from "./colours.js";
import { Packing } from "./packing.js";
import { Search, sameSearch } from "./search.js";
import { fromQuery, intoQuery, setClusterLines } from "./view.js";

/** @import { Node, Pod } from "../feed/model.js" */
/** @import { Changes, Store } from "../feed/store.js" */
/** @import { Fit } from "./fit.js" */
/** @import { Choices, Lines } from "./view.js" */

/**
 * What must be drawn again.
 * @typedef {object} Damage
 * @property {Iterable<string>} [nodes]
 * @property {boolean} [all]
 * @property {boolean} [urgent] somebody is waiting to see the sums too; by default, with `all`
 * @property {boolean} [layout] the cluster changed in a way that can move nodes
 * @property {Choices} [before] the user changed the view, which was this
 */

/** The key of the tile that stands for pods outside the viewer's namespaces. */
export const HIDDEN = "";

/** Safari throws after 100 history changes in 10 seconds. */
const URL_DELAY_MS = 150;
const SLOW_MS = 500;

export class Scene {
  /** @type {Map<string, Pod>} Pods that are crash-looping or not ready, by key. */
  ailing = new Map();
  /** @type {Map<string, Pod>} Pods that ask for neither CPU nor memory, by key. */
  unbounded = new Map();
  /** @type {Map<string, string>} What is happening to the pods that are being moved, by key. */
  progress = new Map();
  /** @type {Map<string, string>} Where a plan that is being previewed has a pod go, by key. */
  planned = new Map();
  /** @type {Map<string, number>} How many pods are on their way to each node. */
  incoming = new Map();
  /** @type {{pod: Pod, fit: Fit | null} | null} The pod in hand, and where it fits once known. */
  lifted = null;
  /** When the sheet last scrolled, by `performance.now()`. */
  scrolledAt = -Infinity;

  /** @type {Set<(damage: Damage) => void>} */
  #listeners = new Set();
  /** @type {WeakMap<Node, Packing>} */
  #packings = new WeakMap();
  #unsubscribe = () => {};
  #coloured = false;
  #urlTimer = 0;

  /**
   * @param {string} cluster
   * @param {Store} store
   */
  constructor(cluster, store) {
    this.cluster = cluster;
    this.view = fromQuery(location.search);
    this.store = store;
    this.search = new Search(store, this.view);
    this.colours = new Colours(store);
    /** Whatever else the page fetches waits for this, so as not to hold up the first picture. */
    this.drawn = new Promise((resolve) => {
      const stop = () => this.#listeners.delete(check);
      /** @type {() => unknown} */
      const check = () =>
        this.store.loaded && stop() && requestAnimationFrame(() => setTimeout(resolve));
      this.subscribe(check);
    });
    this.draw(store);
    addEventListener("popstate", () => {
      clearTimeout(this.#urlTimer);
      this.#adopt(fromQuery(location.search));
    });
  }

  /**
   * Makes the page show this store: the live one, or a projection of it.
   * @param {Store} store
   */
  draw(store) {
    this.#unsubscribe();
    this.store = store;
    this.#unsubscribe = store.subscribe((changes) => this.#take(changes));
    this.#takeAll();
  }

  /** During a drag or a scroll, every frame counts, and what can wait does. */
  get inGesture() {
    return this.lifted !== null || performance.now() - this.scrolledAt < 300;
  }

  /** @param {(damage: Damage) => void} listener */
  subscribe(listener) {
    this.#listeners.add(listener);
  }

  /**
   * For the parts that sum over the cluster: called at once for the user's own doing, and otherwise
   * at most twice a second, however fast the cluster changes, and not during a gesture.
   * @param {() => void} listener
   */
  subscribeSlowly(listener) {
    let timer = 0;
    let last = -Infinity;
    const run = () => {
      timer = 0;
      last = performance.now();
      listener();
    };
    const runWhenCalm = () => {
      if (this.inGesture) timer = setTimeout(runWhenCalm, SLOW_MS);
      else run();
    };
    this.subscribe(({ all, urgent = all }) => {
      if (urgent) {
        clearTimeout(timer);
        timer = setTimeout(run);
      } else timer ||= setTimeout(runWhenCalm, last + SLOW_MS - performance.now());
    });
  }

  /** @param {Damage} damage */
  redraw(damage) {
    for (const listener of this.#listeners) listener(damage);
  }

  /**
   * @param {Partial<Choices>} changes
   * @param {{step?: boolean}} [options] `step` lets the Back button undo it
   */
  choose(changes, { step = false } = {}) {
    clearTimeout(this.#urlTimer);
    if (step) history.replaceState(null, "", this.#url());
    this.#adopt({ ...this.view, ...changes });
    if (step) history.pushState(null, "", this.#url());
    else
      this.#urlTimer = setTimeout(() => history.replaceState(null, "", this.#url()), URL_DELAY_MS);
  }

  /**
   * The view follows the cluster's lines, unless its query has others.
   * @param {Lines} lines
   */
  followLines(lines, query = intoQuery("", this.view)) {
    setClusterLines(lines);
    const { target, alarm } = fromQuery(query);
    if (target !== this.view.target || alarm !== this.view.alarm) this.choose({ target, alarm });
  }

  /** @param {Pod} pod */
  colour(pod) {
    return this.colours.of(pod, this.view.colour);
  }

  /**
   * The places of a node's tiles, by pod key. Cards and the map share them.
   * @param {Node} node
   * @param {string} [pinned] the tile under the pointer: it stays even if its pod has gone
   */
  places(node, pinned) {
    const packing = this.#packings.get(node) ?? new Packing();
    this.#packings.set(node, packing);
    const { size } = this.view;
    const room = node.allocatable[size] || node.requested[size] || 1;
    const shares = new Map();
    for (const pod of node.pods) shares.set(pod.key, (pod.requests[size] ?? 0) / room);
    const { hidden } = node;
    if (hidden) shares.set(HIDDEN, (hidden[size] ?? 0) / room);
    const kept = pinned !== undefined && packing.places.get(pinned);
    if (kept) shares.set(pinned, kept.share);
    packing.update(shares, Boolean(kept));
    return packing.places;
  }

  #url() {
    const query = intoQuery(location.search, this.view);
    return query ? `?${query}` : location.pathname;
  }

  /** @param {Choices} view */
  #adopt(view) {
    const before = this.view;
    this.view = view;
    if (view.size !== before.size) this.#packings = new WeakMap();
    if (!sameSearch(view, before)) this.search = new Search(this.store, view);
    this.redraw({ all: true, before });
  }

  /** @param {Changes} changes */
  #take({ snapshot, nodes, holders, pods, layout }) {
    if (snapshot) return this.#takeAll();
    for (const key of pods) {
      this.ailing.delete(key);
      this.unbounded.delete(key);
      const pod = this.store.pods.get(key);
      if (pod) this.#note(pod);
    }
    // New usage names every node, and changes no match.
    const searched = layout ? nodes : holders;
    const lit = () => [...searched].filter((name) => this.search.nodes.has(name)).join();
    const litBefore = this.view.only && lit();
    this.search.update(searched);
    this.redraw({ nodes, layout: layout || (this.view.only && lit() !== litBefore) });
  }

  #takeAll() {
    this.ailing.clear();
    this.unbounded.clear();
    for (const pod of this.store.pods.values()) this.#note(pod);
    this.search = new Search(this.store, this.view);
    // Once only: a resync must not repaint the workloads.
    if (!this.#coloured) this.colours = new Colours(this.store);
    this.#coloured ||= this.store.loaded;
    this.redraw({ all: true, layout: true });
  }

  /** @param {Pod} pod */
  #note(pod) {
    if (pod.status === "crash-looping" || pod.status === "unready") this.ailing.set(pod.key, pod);
    if (pod.noRequests) this.unbounded.set(pod.key, pod);
  }
}
