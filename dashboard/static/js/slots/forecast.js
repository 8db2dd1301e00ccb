/** A rollout's forecast, in words. */

import { el, prose } from "../ui/dom.js";
import { percent } from "../ui/format.js";
import { badge } from "./cells.js";

/**
 * @typedef {object} Forecast
 * @property {"finishes" | "unknown" | "at-risk" | "deadlock"} verdict
 * @property {string} message
 * @property {number} peak
 * @property {string} peak_node
 * @property {boolean} past_alarm
 */

const VERDICTS = /** @type {const} */ ({
  finishes: ["good", "Finishes"],
  unknown: ["info", "Not certain"],
  "at-risk": ["warn", "May stick"],
  deadlock: ["bad", "Deadlock"],
});

/** @param {Forecast} forecast */
export function verdict(forecast) {
  const [tone, word] = VERDICTS[forecast.verdict];
  return el("p", { class: "forecast" }, badge(tone, word), el("span", {}, prose(forecast.message)));
}

/** @param {Forecast} forecast */
export const peak = (forecast) => [
  forecast.past_alarm
    ? badge("warn", `${percent(forecast.peak)}, past alarm`)
    : percent(forecast.peak),
  el("small", { class: "aside" }, forecast.peak_node && `on ${forecast.peak_node}`),
];
