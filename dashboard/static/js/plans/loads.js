/** Each node's load before and after a plan, against the lines. */

import { byName } from "../grid/layout.js";
import { LINED } from "../grid/load.js";
import { el } from "../ui/dom.js";
import { percent, quantity, resourceName } from "../ui/format.js";
import { icon } from "../ui/icons.js";

/** @import { Plan } from "./shapes.js" */

/** Of more nodes than this, those that change most are shown. */
const MOST = 24;

/** @param {Plan} plan */
export function loadChart({ loads, goal: { resource, target, alarm } }) {
  const sized = loads.filter(({ capacity }) => capacity > 0);
  if (!sized.length) return null;
  /** @param {Plan["loads"][number]} load */
  const change = ({ before, after, capacity }) => Math.abs(after - before) / capacity;
  const shown = sized.toSorted((a, b) => change(b) - change(a)).slice(0, MOST);
  const lined = LINED.includes(resource);
  const rows = shown
    .sort((a, b) => byName(a.node, b.node))
    .map(({ node, capacity, before, after }) => {
      const [was, will] = [before / capacity, after / capacity];
      const past = lined && will * 100 > alarm;
      const bar = el(
        "div",
        {
          class: "load-bar",
          title: `${quantity(resource, before)} → ${quantity(resource, after)}`,
        },
        el("i", { class: "kept" }),
        el("i", { class: after > before ? "gained" : "lost" }),
        lined && [el("i", { class: "target-line" }), el("i", { class: "alarm-line" })],
      );
      const figures = { low: Math.min(was, will), high: Math.max(was, will) };
      for (const [name, share] of Object.entries({
        ...figures,
        target: target / 100,
        alarm: alarm / 100,
      })) {
        bar.style.setProperty(`--${name}`, `${Math.min(1, share) * 100}%`);
      }
      return el(
        "tr",
        {},
        el("th", { scope: "row", title: node }, node),
        el("td", {}, bar),
        el("td", { class: "number muted" }, after !== before && `${percent(was)} →`),
        el(
          "td",
          { class: past ? "number error" : "number", title: past && "Past the alarm line" },
          past && icon("warn"),
          percent(will),
        ),
      );
    });
  return el(
    "section",
    {},
    el("h3", {}, "Load by node"),
    el("p", { class: "muted" }, `${resourceName(resource)} requested, as a share of capacity.`),
    el("table", { class: "loads" }, el("tbody", {}, rows)),
    sized.length > MOST &&
      el("p", { class: "muted" }, `The ${MOST} that change most, of ${sized.length} nodes.`),
  );
}
