/** Where a pod fits: the server's verdicts, and the words for them. */

import { clusterPath, get } from "../ui/api.js";

/** @import { Pod } from "../feed/model.js" */
/** @import { Tone } from "../ui/icons.js" */
/** @import { Scene } from "./scene.js" */

/** @typedef {{rule: string, message: string}} Reason */

/**
 * @typedef {object} Verdict
 * @property {string} name the node's
 * @property {"fits" | "blocked" | "unknown"} verdict
 * @property {Reason[]} reasons
 * @property {(Reason & {level: "info" | "warning"})[]} advice
 * @property {number | null} rank 1 for the best node
 * @property {boolean} stop_first
 */

/**
 * @typedef {object} Fit
 * @property {string} uid
 * @property {string | null} node
 * @property {boolean} movable
 * @property {Reason[]} reasons why it cannot move at all
 * @property {Reason[]} notes
 * @property {string | null} summary why a pending pod is not running
 * @property {{node: string, message: string}[]} remedies
 * @property {Map<string, Verdict>} verdicts by node
 * @property {Verdict[]} best the nodes that fit, the best first
 */

/**
 * A verdict in a word or two, with its icon.
 * @param {Verdict} verdict
 * @returns {{tone: Tone | "unknown", word: string}}
 */
export function headline({ verdict, advice, stop_first }) {
  if (verdict === "blocked") return { tone: "bad", word: "Does not fit" };
  if (verdict === "unknown") return { tone: "unknown", word: "May not fit" };
  const warned = stop_first || advice.some(({ level }) => level === "warning");
  return { tone: warned ? "warn" : "good", word: "Fits" };
}

/**
 * @param {Scene} scene
 * @param {Pod} pod
 * @returns {Promise<Fit>}
 */
export async function fetchFit({ cluster, view }, pod) {
  const path = clusterPath(cluster, "pods", pod.namespace, pod.name, "fit");
  return asFit(await get(path, { target: view.target, alarm: view.alarm }));
}

/** @param {any} report the server's @returns {Fit} */
export function asFit({ nodes, ...rest }) {
  const verdicts = new Map();
  const best = [];
  for (const verdict of nodes) {
    verdicts.set(verdict.name, verdict);
    if (verdict.rank) best[verdict.rank] = verdict;
  }
  return { ...rest, verdicts, best: best.filter(Boolean) };
}

/** The server words reasons as clauses. @param {string} clause */
export const sentence = (clause) =>
  // A clause that opens with a name, such as example.com/slot, keeps its spelling.
  clause
    .replace(/^[a-z]+(?=[ ,:])/, (word) => word.charAt(0).toUpperCase() + word.slice(1))
    .replace(/\.?$/, ".");

/**
 * Every reason and piece of advice in a verdict.
 * @param {Verdict} verdict
 * @returns {{tone: Tone, message: string}[]}
 */
export function findings({ verdict, reasons, advice, stop_first }) {
  /** @type {[Tone, string][]} */
  const found = reasons.map(({ message }) => [verdict === "blocked" ? "bad" : "info", message]);
  if (stop_first) found.push(["warn", "only once the old pod has stopped"]);
  for (const { level, message } of advice)
    found.push([level === "warning" ? "warn" : "info", message]);
  return found.map(([tone, message]) => ({ tone, message: sentence(message) }));
}
