/** The map: a row of nodes on one canvas. Rows scroll natively, and are drawn only when they change. */

import { el } from "../ui/dom.js";
import { percent } from "../ui/format.js";
import { flags, linePassed, share } from "./load.js";

/** @import { Node } from "../feed/model.js" */
/** @import { Layout } from "./layout.js" */
/** @import { Scene } from "./scene.js" */

/** Below this many pixels, tiles would be specks: a cell shows only how full its node is. */
export const TILES_FROM = 50;
const NAMES_FROM = 90;
const NAME_HEIGHT = 18;
/** @type {Record<string, string>} */
const STATUS_INKS = {
  "crash-looping": "--bad-mark",
  unready: "--warn-mark",
  terminating: "--line",
};

/** @type {Map<string, string>} */
const inks = new Map();
addEventListener("themechange", () => inks.clear());

/**
 * A colour from the style sheets, so that the map and the cards cannot drift apart.
 * @param {string} name a custom property, or a tile's colour classes
 */
function ink(name) {
  let colour = inks.get(name);
  if (colour === undefined) {
    const property = name.startsWith("--");
    const probe = el("i", { class: property ? null : `swatch ${name}`, hidden: true });
    if (property) probe.style.background = `var(${name})`;
    document.body.append(probe);
    colour = asRgb(getComputedStyle(probe).backgroundColor);
    probe.remove();
    inks.set(name, colour);
  }
  return colour;
}

/** A canvas converts an oklch() colour anew each time that it is used. @param {string} colour */
function asRgb(colour) {
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true })
  );
  pen.fillStyle = colour;
  pen.fillRect(0, 0, 1, 1);
  return `rgb(${pen.getImageData(0, 0, 1, 1).data.slice(0, 3).join()})`;
}

export class MapRow {
  element = el("canvas", { class: "map-row", "aria-hidden": "true" });
  /** @type {Node[]} */
  nodes = [];

  /**
   * @param {Scene} scene
   * @param {Layout} layout
   */
  paint(scene, { room, cellWidth: size, gap }) {
    const canvas = this.element;
    const [width, height] = [room, size].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.resetTransform();
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.scale(devicePixelRatio, devicePixelRatio);
    for (const node of this.nodes) {
      paintCell(pen, scene, node, size);
      pen.translate(size + gap, 0);
    }
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Node} node
 * @param {number} size
 */
function paintCell(pen, scene, node, size) {
  const { view, search, lifted } = scene;
  const verdict = lifted?.fit?.verdicts.get(node.name)?.verdict;
  const passed = linePassed(node, view.size, view);
  const unlit = verdict ? verdict === "blocked" : search.active && !search.nodes.has(node.name);
  pen.globalAlpha = unlit ? 0.22 : 1;
  pen.fillStyle = ink("--cell");
  pen.fillRect(0, 0, size, size);

  if (size >= TILES_FROM) {
    paintTiles(pen, scene, node, size);
    if (size >= NAMES_FROM) paintName(pen, node, share(node, view.size), size);
    if (passed) outline(pen, passed === "alarm" ? "--bad-mark" : "--warn-mark", size);
  } else {
    const level = Math.round(Math.min(1, share(node, view.size) ?? 0) * size);
    const calm = search.active && !unlit ? "--accent" : "--level";
    const colour = passed === "alarm" ? "--bad-mark" : passed ? "--warn-mark" : calm;
    pen.fillStyle = ink(verdict === "fits" ? "--good" : colour);
    pen.fillRect(0, size - level, size, level);
  }
  if (verdict === "fits") outline(pen, "--good", size);
  if (scene.incoming.has(node.name) || view.show === `node/${node.name}`)
    outline(pen, "--accent", size);
  paintFlag(pen, node, size);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {Node} node
 * @param {number} size
 */
function paintTiles(pen, scene, node, size) {
  const top = size >= NAMES_FROM ? NAME_HEIGHT : 2;
  const [width, height] = [size - 3, size - top - 1];
  const alpha = pen.globalAlpha;
  let last = "";
  for (const [key, place] of scene.places(node)) {
    const pod = scene.store.pods.get(key);
    let colour = pod ? scene.colour(pod) : "--line-strong";
    if (pod) colour = STATUS_INKS[pod.status] ?? colour;
    if (pod && !scene.search.lights(pod) && alpha === 1) colour = "--line";
    if (colour !== last) pen.fillStyle = ink(colour);
    last = colour;
    const [left, right] = [
      Math.round(place.x * width),
      Math.round((place.x + place.width) * width),
    ];
    const [low, high] = [
      Math.round(place.y * height),
      Math.round((place.y + place.height) * height),
    ];
    pen.fillRect(
      2 + left,
      top + height - high,
      Math.max(1, right - left - 1),
      Math.max(1, high - low - 1),
    );
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Node} node
 * @param {number | null} full
 * @param {number} size
 */
function paintName(pen, { name }, full, size) {
  // Node names differ at their ends, so that is the part to keep.
  const letters = Math.floor((size - 34) / 5.8);
  pen.font = "500 10px Inter, sans-serif";
  pen.textAlign = "left";
  pen.fillStyle = ink("--text");
  pen.fillText(name.length > letters ? `…${name.slice(1 - letters)}` : name, 4, 13);
  pen.textAlign = "right";
  pen.fillStyle = ink("--muted");
  if (full !== null) pen.fillText(percent(full), size - 4, 13);
}

/**
 * A cross for a node that is down, a slash for a cordon, two cut corners for pressure and one
 * for a taint.
 * @param {CanvasRenderingContext2D} pen
 * @param {Node} node
 * @param {number} size
 */
function paintFlag(pen, node, size) {
  const kind = flags(node)[0]?.kind;
  if (!kind) return;
  const mark = Math.min(16, Math.round(size / 2));
  const top = size >= NAMES_FROM ? NAME_HEIGHT : 0;
  pen.beginPath();
  if (kind === "tainted" || kind === "pressure") {
    pen.moveTo(size, top);
    pen.lineTo(size, top + mark);
    pen.lineTo(size - mark, top);
    if (kind === "pressure") {
      pen.lineTo(0, top);
      pen.lineTo(0, top + mark);
      pen.lineTo(mark, top);
    }
    pen.fillStyle = ink(kind === "pressure" ? "--warn" : "--text");
    pen.fill();
    return;
  }
  pen.moveTo(1, size - 1);
  pen.lineTo(size - 1, top + 1);
  if (kind !== "cordoned") {
    pen.moveTo(1, top + 1);
    pen.lineTo(size - 1, size - 1);
  }
  pen.lineWidth = size < 20 ? 1.5 : 2;
  pen.strokeStyle = ink(kind === "cordoned" ? "--text" : "--bad");
  pen.stroke();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} colour
 * @param {number} size
 */
function outline(pen, colour, size) {
  const width = size < 20 ? 1 : 2;
  pen.lineWidth = width;
  pen.strokeStyle = ink(colour);
  pen.strokeRect(width / 2, width / 2, size - width, size - width);
}
