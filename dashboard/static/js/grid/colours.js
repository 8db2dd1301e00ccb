/** Which colour class a pod gets. The colours themselves are in tiles.css. */

/** @import { Pod, Workload } from "../feed/model.js" */
/** @import { Store } from "../feed/store.js" */

const HUES = 9;
const PALE = Array.from({ length: HUES }, (_, hue) => `hue-${hue} pale`);

/** FNV-1a. @param {string} text */
function hash(text) {
  let value = 0x811c9dc5;
  for (let at = 0; at < text.length; at++)
    value = Math.imul(value ^ text.charCodeAt(at), 0x01000193);
  return value >>> 0;
}

/**
 * A name's hue follows from its hash, so it is the same in every tab. The few names that fill most
 * of the screen step aside from each other, and have the deeper shade to themselves.
 * @param {Map<string, number>} weights
 */
function palette(weights) {
  const biggest = [...weights].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1)).slice(0, HUES);
  /** @type {Map<string, string>} */
  const chosen = new Map();
  const taken = new Set();
  for (const [name] of biggest) {
    let hue = hash(name) % HUES;
    const near = (/** @type {number} */ other) => taken.has(other - 1) || taken.has(other + 1);
    // Neighbouring hues are hard to tell apart, so the first three keep their distance.
    while (taken.has(hue) || (taken.size < 3 && near(hue))) hue = (hue + 4) % HUES;
    taken.add(hue);
    chosen.set(name, `hue-${hue}`);
  }
  return (/** @type {string} */ name) => chosen.get(name) ?? PALE[hash(name) % HUES] ?? "";
}

export class Colours {
  /** @type {WeakMap<Workload, string>} The map asks for thousands of colours a frame. */
  #known = new WeakMap();

  /** @param {Store} store */
  constructor(store) {
    const workloads = new Map();
    const namespaces = new Map();
    for (const { key, namespace, kind, pods } of store.workloads.values()) {
      const [first] = pods;
      const weight = kind === "DaemonSet" ? 0 : (first?.requests.memory ?? 0) * pods.size;
      workloads.set(key, weight);
      namespaces.set(namespace, (namespaces.get(namespace) ?? 0) + weight);
    }
    this.workload = palette(workloads);
    this.namespace = palette(namespaces);
  }

  /**
   * @param {Pod} pod
   * @param {string} by
   */
  of(pod, by) {
    if (by === "status") return `by-${pod.status}`;
    if (by === "namespace") return this.namespace(pod.namespace);
    const { workload } = pod;
    if (!this.#known.has(workload)) this.#known.set(workload, this.workload(workload.key));
    return this.#known.get(workload) ?? "";
  }
}
