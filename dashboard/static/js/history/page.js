/** The history page: the records that pass the filters, kept current. */

import { explain, get, siteUrl } from "../ui/api.js";
import { byId, el, fill } from "../ui/dom.js";
import { drawChart } from "./chart.js";
import * as filters from "./filters.js";
import { pause, showOutcome, showTime, showTrouble } from "./parts.js";

/** @import { AuditRecord } from "./parts.js" */

// Asking is simpler than a socket for each cluster, and also brings what belongs to no cluster.
const POLL_MS = 1500;
const CHART_EVERY_MS = 5000;
const CHART_SPAN_MS = 7 * 24 * 3_600_000;
const PAGE = 100;
/** A page that is left open drops its oldest rows past this. */
const MOST_ROWS = 2000;

const rows = byId("records");
const more = byId("more", HTMLButtonElement);
/** Counts changes of the filters, so that a late answer to earlier ones is dropped. */
let view = 0;

async function follow() {
  const mine = ++view;
  const query = filters.query();
  for (const format of ["csv", "jsonl"]) {
    const search = new URLSearchParams({ ...query, format });
    byId(`export-${format}`).setAttribute("href", siteUrl(`api/v1/audit/export?${search}`));
  }
  /** @type {number | null} */
  let newest = null;
  let charted = 0;
  let chartIsBehind = true;
  while (mine === view) {
    try {
      /** @type {{items: AuditRecord[], cursor: string | null}} */
      const page = await get("audit", { ...query, limit: PAGE, after: newest });
      if (mine !== view) return;
      // With more than a page of news, what is shown no longer joins up with it.
      if (newest === null || page.cursor) replace(page.items, Boolean(page.cursor));
      else prepend(page.items);
      newest = page.items[0]?.id ?? newest ?? 0;
      chartIsBehind ||= page.items.length > 0;
      if (chartIsBehind && Date.now() - charted > CHART_EVERY_MS) {
        await chart(query, mine);
        [charted, chartIsBehind] = [Date.now(), false];
      }
      if (mine === view) report(null);
    } catch (error) {
      if (mine !== view) return;
      if (newest === null) replace([], false, "Nothing to show.");
      report(explain(error));
    }
    await pause(POLL_MS);
  }
}

/**
 * @param {filters.Filters} query
 * @param {number} mine
 */
async function chart(query, mine) {
  const until = query.until ? filters.parseTime(query.until) : Date.now();
  const since = query.since ? filters.parseTime(query.since) : until - CHART_SPAN_MS;
  const panel = byId("activity");
  panel.hidden = !(since < until);
  if (panel.hidden) return;
  const activity = await get("audit/activity", { ...query, since: new Date(since).toISOString() });
  if (mine !== view) return;
  drawChart(panel, activity, since, until, (from, to) =>
    filters.narrow({ since: from.toISOString(), until: to.toISOString() }),
  );
}

/** @param {string | null} trouble */
function report(trouble) {
  showTrouble(trouble);
  const badge = byId("liveness");
  const text = trouble ? "Not updating" : "Live";
  badge.className = `badge ${trouble ? "warn" : "good"}`;
  if (badge.textContent !== text) badge.textContent = text;
}

/**
 * @param {AuditRecord[]} records
 * @param {boolean} hasOlder
 * @param {string} [whenEmpty]
 */
function replace(records, hasOlder, whenEmpty) {
  const usual = Object.keys(filters.current()).length
    ? "No record matches. Search finds whole words: end one with * to find longer ones too."
    : "Nothing has happened yet. Moves, slot changes and refusals will stand here.";
  fill(byId("empty"), whenEmpty ?? usual);
  fill(rows, records.map(row));
  more.hidden = !hasOlder;
  settle(records);
}

/** @param {AuditRecord[]} records */
function prepend(records) {
  const fresh = records.map(row);
  for (const element of fresh) element.classList.add("fresh");
  rows.prepend(...fresh);
  while (fresh.length && rows.children.length > MOST_ROWS) {
    rows.lastElementChild?.remove();
    more.hidden = false;
  }
  settle(records);
}

/** @param {AuditRecord[]} records those just added */
function settle(records) {
  byId("table").hidden = !rows.children.length;
  byId("empty").hidden = rows.children.length > 0;
  filters.suggest(records);
}

async function showOlder() {
  const last = rows.lastElementChild;
  more.disabled = true;
  try {
    const cursor = last?.getAttribute("data-id");
    const page = await get("audit", { ...filters.query(), limit: PAGE, cursor });
    if (last !== rows.lastElementChild) return;
    rows.append(...page.items.map(row));
    more.hidden = !page.cursor;
    settle(page.items);
  } catch (error) {
    report(explain(error));
  } finally {
    more.disabled = false;
  }
}

/** @param {AuditRecord} record */
function row(record) {
  const { id, operation, cluster, namespace, workload, pod, source, node, reason } = record;
  const permalink = siteUrl(`history/${id}`);
  const href = operation ? siteUrl(`operations/${operation}`) : permalink;
  const where = [
    cluster && narrowing("cluster", cluster),
    namespace && narrowing("namespace", namespace),
    workload ? narrowing("workload", workload) : pod && narrowing("pod", pod),
    node && [source && [narrowing("node", source), " → "], narrowing("node", node)].flat(),
  ];
  return el(
    "tr",
    { "data-id": id },
    el("td", { class: "muted" }, el("a", { href: permalink }, showTime(record.time))),
    el("td", {}, narrowing("actor", record.actor)),
    el("td", {}, narrowing("kind", record.action)),
    el("td", {}, showOutcome(record.outcome)),
    el(
      "td",
      {},
      el("a", { href }, record.message || record.action),
      reason && el("span", { class: "muted" }, " ", el("q", {}, reason)),
      el(
        "div",
        { class: "where" },
        where.map((part) => part && el("span", {}, part)),
      ),
    ),
  );
}

/**
 * @param {string} name
 * @param {string} value
 */
function narrowing(name, value) {
  const onclick = () => filters.narrow({ [name]: value });
  return el("button", { class: "link", title: `Only the ${name} ${value}`, onclick }, value);
}

more.addEventListener("click", showOlder);
filters.watch(follow);
