/** How a record's parts are shown, on every page of the history. */

import { siteUrl } from "../ui/api.js";
import { byId, el, fill } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { banner } from "../ui/notes.js";

/** @import { Child } from "../ui/dom.js" */
/** @import { Tone } from "../ui/icons.js" */

/**
 * @typedef {object} AuditRecord
 * @property {number} id
 * @property {string} time
 * @property {string} action
 * @property {string} outcome
 * @property {string} actor
 * @property {string} cluster
 * @property {string | null} operation
 * @property {string} namespace
 * @property {string} workload
 * @property {string} pod
 * @property {string} node
 * @property {string} source
 * @property {string} reason
 * @property {string} message
 * @property {any} before
 * @property {any} after
 * @property {string} hash
 */

/** @type {Record<string, Tone>} */
export const TONES = {
  running: "info",
  succeeded: "good",
  refused: "warn",
  "rolled-back": "warn",
  failed: "bad",
};

/** @type {Intl.DateTimeFormatOptions} */
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
/** @type {Intl.DateTimeFormatOptions} */
const DAY = { month: "short", day: "numeric" };
const FORMATS = {
  clock: new Intl.DateTimeFormat(undefined, CLOCK),
  short: new Intl.DateTimeFormat(undefined, { ...DAY, ...CLOCK }),
  full: new Intl.DateTimeFormat(undefined, {
    year: "numeric",
    ...DAY,
    ...CLOCK,
    timeZoneName: "short",
  }),
};

/**
 * In the reader's time zone, with the recorded UTC on hovering.
 * @param {string} time
 * @param {keyof typeof FORMATS} [style]
 */
export function showTime(time, style = "short") {
  const date = new Date(time);
  const isThisYear = date.getFullYear() === new Date().getFullYear();
  const format = FORMATS[style === "short" && !isThisYear ? "full" : style];
  return el("time", { datetime: time, title: time }, format.format(date));
}

/** @param {string} outcome */
export function showOutcome(outcome) {
  const tone = TONES[outcome];
  return el(
    "span",
    { class: `badge ${tone ?? ""}` },
    tone && icon(tone),
    outcome.replace("-", " "),
  );
}

/**
 * A name, linked to its history.
 * @param {string} text
 * @param {Record<string, string>} filters
 */
export const toHistory = (text, filters) =>
  text ? el("a", { href: siteUrl(`history?${new URLSearchParams(filters)}`) }, text) : null;

/**
 * Facts that have no value are left out.
 * @param {[string, Child][]} rows
 */
export const facts = (rows) =>
  el(
    "dl",
    { class: "facts" },
    rows.flatMap(([name, value]) => (value ? [el("dt", {}, name), el("dd", {}, value)] : [])),
  );

/**
 * Who asked, why, and of what.
 * @param {Pick<AuditRecord, "actor" | "reason" | "cluster" | "namespace" | "workload" | "pod" | "node" | "source">} subject
 * @returns {[string, Child][]}
 */
export const subjectFacts = ({
  actor,
  reason,
  cluster,
  namespace,
  workload,
  pod,
  node,
  source,
}) => [
  ["Actor", toHistory(actor, { actor })],
  ["Reason", reason && el("span", { class: "reason" }, reason)],
  ["Cluster", toHistory(cluster, { cluster })],
  ["Namespace", toHistory(namespace, { cluster, namespace })],
  ["Workload", toHistory(workload, { cluster, namespace, workload })],
  ["Pod", toHistory(pod, { cluster, namespace, pod })],
  ["From node", toHistory(source, { cluster, node: source })],
  [source ? "To node" : "Node", toHistory(node, { cluster, node })],
];

/**
 * @param {string} title
 * @param {Child} body
 * @param {string} [style]
 */
export const section = (title, body, style = "") =>
  el("section", { class: `panel ${style}` }, el("h2", {}, title), body);

/**
 * Two states side by side, a row for each value, with those that differ in bold.
 * @param {unknown} before
 * @param {unknown} after
 */
export function showChange(before, after, afterName = "After") {
  const [was, is] = [new Map(flattened(before)), new Map(flattened(after))];
  const rest = [...is].filter(([name, text]) => text && !was.has(name));
  if (!was.size) return rest.length ? section("Details", facts(rest)) : null;
  const cell = (/** @type {string | undefined} */ text, changed = false) =>
    el(
      "td",
      { class: text ? changed && "changed" : "muted" },
      text || (text === undefined ? "–" : "none"),
    );
  const rows = [...was.keys()].map((name) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, name),
      cell(was.get(name)),
      cell(is.get(name), was.get(name) !== is.get(name)),
    ),
  );
  const head = el("tr", {}, ...["Value", "Before", afterName].map((text) => el("th", {}, text)));
  const table = el("table", { class: "table" }, el("thead", {}, head), el("tbody", {}, rows));
  return section(
    "Before and after",
    [table, rest.length > 0 && el("div", { class: "foot" }, facts(rest))],
    "flush",
  );
}

/**
 * @param {unknown} value
 * @returns {[string, string][]}
 */
function flattened(value, path = "") {
  if (value === null || value === undefined) return path ? [[path, ""]] : [];
  if (typeof value !== "object") return [[path || "value", String(value)]];
  if (Array.isArray(value) && value.every((item) => typeof item !== "object")) {
    return [[path || "value", value.join(", ")]];
  }
  return Object.entries(value).flatMap(([name, item]) =>
    flattened(item, path ? `${path} › ${name}` : name),
  );
}

/** @param {string | null} message null once the trouble is over */
export function showTrouble(message) {
  const trouble = byId("trouble");
  trouble.hidden = !message;
  // Filled only on a change, or a screen reader would say it again at each retry.
  if (trouble.dataset.message !== (message ?? "")) fill(trouble, message && banner("bad", message));
  trouble.dataset.message = message ?? "";
}

/**
 * Waits, and then for as long as nobody is looking.
 * @param {number} milliseconds
 */
export async function pause(milliseconds) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  if (!document.hidden) return;
  await new Promise((resolve) => {
    document.addEventListener("visibilitychange", resolve, { once: true });
  });
}
