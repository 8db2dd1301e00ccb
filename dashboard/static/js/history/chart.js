/** The activity chart: how many requests ended when, and how many of them went wrong. */

import { el, fill } from "../ui/dom.js";
import { count } from "../ui/format.js";

/** @typedef {{time: string, total: number, failed: number, refused: number}} Hour */
/** @typedef {{start: number, end: number, done: number, refused: number, failed: number}} Bar */

const HOUR_MS = 3_600_000;
const MOST_BARS = 24 * 8;
const MOST_TICKS = 8;
const PARTS = /** @type {const} */ (["failed", "refused", "done"]);
const days = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short", hourCycle: "h23" });

/**
 * @param {HTMLElement} panel
 * @param {{items: Hour[], complete: boolean}} activity
 * @param {number} since
 * @param {number} until
 * @param {(since: Date, until: Date) => void} zoom
 */
export function drawChart(panel, { items, complete }, since, until, zoom) {
  const start = complete ? since : Date.parse(items[0]?.time ?? "");
  const { bars, hours } = intoBars(items, start, until);
  const peak = Math.max(1, ...bars.map((bar) => bar.done + bar.refused + bar.failed));
  const legend = PARTS.toReversed().map((part) => [
    el("i", { class: `part-${part}` }),
    `${bars.reduce((sum, bar) => sum + bar[part], 0).toLocaleString("en")} ${part}`,
  ]);
  const scope = `${hours === 1 ? "By the hour" : `${count(hours, "hour")} a bar`}, from ${moment(start)}`;
  fill(
    panel,
    el(
      "div",
      { class: "row spread" },
      el(
        "div",
        { class: "row" },
        el("h2", {}, "Activity"),
        el("span", { class: "muted" }, scope, !complete && ". Older records are not counted"),
      ),
      el("div", { class: "row legend" }, legend),
    ),
    el(
      "div",
      { class: "chart" },
      el("div", { class: "scale" }, el("span", {}, peak), el("span", {}, "0")),
      el(
        "div",
        { class: "bars" },
        bars.map((bar) => drawBar(bar, peak, zoom)),
      ),
      el("div", { class: "ticks" }, ticks(bars, hours)),
    ),
  );
}

/**
 * @param {Hour[]} items
 * @param {number} since
 * @param {number} until
 */
function intoBars(items, since, until) {
  const first = Math.floor(since / HOUR_MS) * HOUR_MS;
  const span = Math.max(1, Math.ceil((until - first) / HOUR_MS));
  const least = Math.ceil(span / MOST_BARS);
  const hours = [1, 3, 6, 12].find((size) => size >= least) ?? Math.ceil(least / 24) * 24;
  const width = hours * HOUR_MS;
  /** @type {Bar[]} */
  const bars = Array.from({ length: Math.ceil(span / hours) }, (_, at) => {
    const start = first + at * width;
    return { start, end: start + width, done: 0, refused: 0, failed: 0 };
  });
  for (const { time, total, failed, refused } of items) {
    // The server's clock may be ahead of the browser's.
    const bar = bars[Math.floor((Date.parse(time) - first) / width)] ?? bars.at(-1);
    if (!bar) continue;
    bar.done += total - failed - refused;
    bar.refused += refused;
    bar.failed += failed;
  }
  return { bars, hours };
}

/**
 * @param {Bar} bar
 * @param {number} peak
 * @param {(since: Date, until: Date) => void} zoom
 */
function drawBar(bar, peak, zoom) {
  const present = PARTS.filter((part) => bar[part]);
  if (!present.length) return el("span", { class: "bar" });
  const counts = present.map((part) => `${bar[part]} ${part}`).reverse();
  const label = `${moment(bar.start)}: ${counts.join(", ")}`;
  const pieces = present.map((part) => {
    const piece = el("span", { class: `part-${part}` });
    piece.style.height = `${(100 * bar[part]) / peak}%`;
    return piece;
  });
  const onclick = () => zoom(new Date(bar.start), new Date(bar.end));
  // Not a tab stop: there can be 192 bars, and the fields From and Until do the same.
  const attributes = { class: "bar", title: label, "aria-label": label, tabindex: -1, onclick };
  return el("button", attributes, pieces);
}

/**
 * @param {Bar[]} bars
 * @param {number} hours
 */
function ticks(bars, hours) {
  const byDay = bars.length * hours > 48;
  const places = [...bars.entries()].filter(
    ([at, bar]) =>
      at < bars.length * 0.92 &&
      (!byDay || days.format(bar.start) !== days.format(bar.start - hours * HOUR_MS)),
  );
  const every = Math.ceil(places.length / MOST_TICKS);
  return places
    .filter((_, nth) => nth % every === 0)
    .map(([at, bar]) => {
      const tick = el("span", {}, (byDay ? days : clock).format(bar.start));
      tick.style.left = `${(100 * at) / bars.length}%`;
      return tick;
    });
}

/** @param {number} time */
const moment = (time) => `${days.format(time)}, ${clock.format(time)}`;
