/** The page of one record. */

import { explain, get, siteUrl } from "../ui/api.js";
import { byId, el, fill } from "../ui/dom.js";
import * as parts from "./parts.js";

const sheet = byId("record");

try {
  /** @type {parts.AuditRecord} */
  const record = await get(`audit/${sheet.dataset.id}`);
  const { operation, action } = record;
  fill(
    sheet,
    el(
      "header",
      { class: "row spread" },
      el(
        "div",
        { class: "row" },
        el("h1", {}, `Record ${record.id}`),
        parts.showOutcome(record.outcome),
      ),
      operation &&
        el("a", { class: "button", href: siteUrl(`operations/${operation}`) }, "See the operation"),
    ),
    el(
      "section",
      { class: "panel" },
      parts.facts([
        ["What", record.message],
        ["Time", parts.showTime(record.time, "full")],
        ["Kind", parts.toHistory(action, { kind: action })],
        ...parts.subjectFacts(record),
        ["Hash", el("code", {}, record.hash)],
      ]),
    ),
    parts.showChange(record.before, record.after),
  );
} catch (error) {
  fill(sheet);
  parts.showTrouble(explain(error));
}
