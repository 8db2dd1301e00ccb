/** The page of one operation: what was asked, what was checked, each step, and how it ended. */

import { explain, get, Problem, post, siteUrl } from "../ui/api.js";
import { confirmOperation } from "../ui/confirm.js";
import { byId, el, fill } from "../ui/dom.js";
import { duration } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { banner, notes } from "../ui/notes.js";
import { toast } from "../ui/toast.js";
import * as parts from "./parts.js";

/**
 * @typedef {import("../ui/confirm.js").Operation & {
 *   cluster: string, workload: string, checks: {message: string, level?: string}[]
 * }} Operation
 */

const POLL_MS = 1000;
const sheet = byId("operation");
const id = sheet.dataset.id ?? "";

async function follow() {
  let shown = "";
  for (let ended = false; !ended; await parts.pause(POLL_MS)) {
    try {
      /** @type {Operation} */
      const operation = await get(`operations/${id}`);
      // Second, so that an operation that has ended has all its records.
      const { items } = await get("audit", { operation: id, limit: 1000 });
      const state = JSON.stringify([operation, items]);
      if (state !== shown) show(operation, items.reverse());
      shown = state;
      ended = operation.finished !== null;
      parts.showTrouble(null);
    } catch (error) {
      if (!shown) fill(sheet);
      parts.showTrouble(explain(error));
      ended = error instanceof Problem && [401, 403, 404].includes(error.status);
    }
  }
}

/**
 * @param {Operation} operation
 * @param {parts.AuditRecord[]} records oldest first
 */
function show(operation, records) {
  const { state, message, checks, steps } = operation;
  const before = records.find((record) => record.before)?.before;
  const ending = records.findLast((record) => record.outcome === state);
  const passed = checks.map(({ message, level }) => ({
    tone: /** @type {"warn" | "good"} */ (level === "warning" ? "warn" : "good"),
    message,
  }));
  document.title = `${operation.summary} · Podyard`;
  fill(
    sheet,
    heading(operation),
    message && banner(parts.TONES[state] ?? "info", message),
    el(
      "div",
      { class: "pair" },
      parts.section("Request", request(operation)),
      passed.length > 0 && parts.section("Checks passed", notes(passed)),
    ),
    steps.length > 0 && parts.section("Steps", timeline(operation)),
    ending
      ? parts.showChange(before, ending.after)
      : parts.showChange(before, records[0]?.after, "Planned"),
    parts.section("Records", recordTable(records), "flush"),
  );
}

/** @param {Operation} operation */
function heading(operation) {
  const { summary, state, created, finished, cluster, kind, reverse } = operation;
  const mayAct = "mayAct" in sheet.dataset;
  const undo = kind === "move" ? "Move back" : "Undo";
  const cancel = () =>
    post(`operations/${id}/cancel`).catch((error) => toast("bad", explain(error)));
  async function goBack() {
    const next =
      reverse && (await confirmOperation(cluster, reverse, { title: undo, action: undo }));
    if (next) location.assign(siteUrl(`operations/${next.id}`));
  }
  return el(
    "header",
    { class: "row spread" },
    el(
      "div",
      { class: "title" },
      el("h1", {}, summary.replace(/\.$/, "")),
      el(
        "div",
        { class: "row muted" },
        parts.showOutcome(state),
        parts.showTime(created, "full"),
        finished && el("span", {}, `took ${between(created, finished)}`),
      ),
    ),
    mayAct && operation.cancellable && el("button", { class: "button", onclick: cancel }, "Cancel"),
    mayAct && reverse && el("button", { class: "button", onclick: goBack }, undo),
  );
}

/** @param {Operation} operation */
function request(operation) {
  const { cluster, node, parent, result } = operation;
  const ranOn = result.replacement && result.node;
  return parts.facts([
    ...parts.subjectFacts(operation),
    ["Replacement", result.replacement],
    [
      "Really ran on",
      ranOn && [
        parts.toHistory(ranOn, { cluster, node: ranOn }),
        " ",
        ranOn !== node && el("span", { class: "badge warn" }, icon("warn"), "not the target"),
      ],
    ],
    ["Part of", parent && el("a", { href: siteUrl(`operations/${parent}`) }, "a larger operation")],
  ]);
}

/** @param {Operation} operation */
function timeline({ steps, state }) {
  // Steps that undo a failure come after the one that failed, so then none can be called good.
  const earlier = state === "succeeded" ? "good" : "info";
  const items = steps.map(({ title, message, started, finished, failed }, at) => {
    const tone = failed ? "bad" : at < steps.length - 1 ? earlier : (parts.TONES[state] ?? "info");
    return el(
      "li",
      { class: tone },
      icon(tone),
      el("div", {}, title, message && el("p", { class: "muted" }, message)),
      el("span", { class: "muted" }, started && parts.showTime(started, "clock")),
      el("span", { class: "number" }, started && finished ? between(started, finished) : "running"),
    );
  });
  return el("ol", { class: "steps" }, items);
}

/** @param {parts.AuditRecord[]} records */
function recordTable(records) {
  if (!records.length) return el("p", { class: "empty" }, "Its records have been pruned.");
  const head = ["Time", "Actor", "Outcome", "What"].map((text) => el("th", {}, text));
  const asksAndEnds = records.filter((record) => record.outcome !== "step");
  const rows = asksAndEnds.map(({ id, time, actor, outcome, message }) =>
    el(
      "tr",
      {},
      el("td", { class: "muted" }, parts.showTime(time)),
      el("td", {}, actor),
      el("td", {}, parts.showOutcome(outcome)),
      el("td", {}, el("a", { href: siteUrl(`history/${id}`) }, message || outcome)),
    ),
  );
  const all = parts.toHistory("All its records, with the steps", { operation: id, steps: "true" });
  return [
    el(
      "table",
      { class: "table records" },
      el("thead", {}, el("tr", {}, head)),
      el("tbody", {}, rows),
    ),
    el("p", { class: "foot" }, all),
  ];
}

/**
 * @param {string} start
 * @param {string} end
 */
const between = (start, end) => duration(Date.parse(end) - Date.parse(start));

follow();
