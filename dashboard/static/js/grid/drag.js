/** A pod in hand: the verdicts on every node, the best targets, scrolling at the edges, the drop. */

import { explain } from "../ui/api.js";
import { byId, el, fill } from "../ui/dom.js";
import { count, percent, resourceName } from "../ui/format.js";
import { banner, notes } from "../ui/notes.js";
import { toast } from "../ui/toast.js";
import { findings, headline, sentence } from "./fit.js";
import { followPress } from "./gesture.js";
import { share } from "./load.js";
import { podAt } from "./tile.js";
import { tooltip } from "./tooltip.js";

/** @import { Pod } from "../feed/model.js" */
/** @import { Fit } from "./fit.js" */
/** @import { Grid } from "./grid.js" */

const BEST = 5;
const CARD_HOLDS = 2;
const EDGE = 48;
/** Pixels a millisecond, at the very edge. */
const FASTEST = 1.6;
/** A pointer that is only crossing the edge, on its way to the best targets, scrolls nothing. */
const DWELL_MS = 180;
/** The best targets can appear under a finger that rests on a pending pod. That is no drop. */
const LEAST_TRAVEL = 10;

/** @param {Grid} grid */
export function watchDrags(grid) {
  const { scene } = grid;
  const main = byId("main");
  main.addEventListener("pointerdown", (press) => {
    const pod = podAt(scene, press.target)?.pod;
    if (pod && press.button === 0 && press.isPrimary) followPress(press, new Drag(grid, pod));
  });
  // Browsers decide at a touch's start whether scripts may keep it from scrolling.
  main.addEventListener("touchmove", (event) => scene.lifted && event.preventDefault(), {
    passive: false,
  });
}

class Drag {
  #grid;
  #pod;
  #judge;
  #asked;
  #dock = byId("dock");
  #ghost = el("div", { "aria-hidden": "true" });
  /** @type {{name: string, element: HTMLElement, box?: DOMRect}[]} */
  #best = [];
  /** @type {{pod: Pod, fit: Fit | null}} */
  #lifted;
  /** @type {string | null | undefined} The node under the pointer; undefined until it is described. */
  #over;
  #x = 0;
  #y = 0;
  #start = { x: 0, y: 0 };
  #travelled = false;
  #frame = 0;
  #lastFrame = 0;
  #atEdgeSince = 0;

  /**
   * @param {Grid} grid
   * @param {Pod} pod
   */
  constructor(grid, pod) {
    this.#grid = grid;
    this.#pod = pod;
    this.#lifted = { pod, fit: null };
    this.#judge = grid.judge;
    // Asked at the press, so that the answer is there by the time the tile moves.
    this.#asked = grid.judge(pod).catch(explain);
    grid.pin({ node: pod.node, tile: pod.key });
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  lift(x, y) {
    const { scene } = this.#grid;
    scene.lifted = this.#lifted;
    this.#start = { x, y };
    this.move(x, y);
    this.#ghost.className = `tile ghost ${scene.colour(this.#pod)}`;
    fill(this.#ghost, el("span", {}, this.#pod.name));
    // A sheet over the page shows the grabbing cursor. A class on the body would restyle every tile.
    byId("glass").hidden = this.#dock.hidden = false;
    byId("glass").append(this.#ghost);
    fill(this.#dock, el("p", { class: "muted" }, "Judging every node…"));
    scene.redraw(this.#pod.node ? { nodes: [this.#pod.node] } : { urgent: true });
    this.#asked.then((answer) => scene.lifted === this.#lifted && this.#judged(answer));
    this.#frame = requestAnimationFrame((now) => this.#tick(now));
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  move(x, y) {
    this.#x = x;
    this.#y = y;
    this.#travelled ||= Math.hypot(x - this.#start.x, y - this.#start.y) >= LEAST_TRAVEL;
  }

  /** @param {boolean} dropped */
  async end(dropped) {
    const { scene, sheet } = this.#grid;
    const target = dropped && this.#travelled ? this.#target() : null;
    const wasLifted = scene.lifted === this.#lifted;
    this.#grid.pin(null);
    if (!wasLifted) return;
    cancelAnimationFrame(this.#frame);
    scene.lifted = null;
    this.#ghost.remove();
    byId("glass").hidden = this.#dock.hidden = true;
    tooltip.hide();
    sheet.ring(undefined);
    scene.redraw({ all: true });
    // A draft or a preview that has opened or closed since the press would get another's drop.
    const meant = () => this.#grid.judge === this.#judge;
    if (!target || target === this.#pod.node || !meant()) return;
    const settle = this.#grid.sketch?.(this.#pod, target);
    const fit = await this.#asked;
    settle?.(fit);
    if (typeof fit === "string") toast("bad", fit);
    else if (!fit.movable)
      toast("warn", fit.reasons.map(({ message }) => sentence(message)).join(" "));
    else if (!settle && meant()) this.#grid.drop(this.#pod, target, fit);
  }

  /** @param {Fit | string} fit a string says why there is none */
  #judged(fit) {
    if (typeof fit === "string") return fill(this.#dock, banner("bad", fit));
    if (!fit.movable) {
      return fill(
        this.#dock,
        fit.reasons.map(({ message }) => banner("warn", sentence(message))),
      );
    }
    const { scene } = this.#grid;
    this.#lifted.fit = fit;
    this.#over = undefined;
    this.#best = fit.best.slice(0, BEST).map(({ name }) => ({
      name,
      element: el(
        "div",
        { class: "best", "data-target": name },
        el("b", {}, name),
        el("small", {}, effect(scene, this.#pod, name)),
      ),
    }));
    fill(
      this.#dock,
      el(
        "div",
        { class: "dock-title" },
        el("b", {}, fit.best.length ? "Best targets" : "No other node has room for it"),
        el("small", {}, `Fits on ${count(fit.best.length, "node")} · Esc cancels`),
      ),
      this.#best.map(({ element }) => element),
      fit.notes.length > 0 &&
        el("small", {}, fit.notes.map(({ message }) => sentence(message)).join(" ")),
    );
    scene.redraw({ all: true, urgent: false });
  }

  #target() {
    const { sheet } = this.#grid;
    const [x, y] = [this.#x, this.#y];
    for (const best of this.#best) {
      best.box ??= best.element.getBoundingClientRect();
      const { left, right, top, bottom } = best.box;
      if (x >= left && x <= right && y >= top && y <= bottom) return best.name;
    }
    return sheet.nodeAt(x, y)?.name ?? null;
  }

  /** @param {number} now */
  #tick(now) {
    this.#frame = requestAnimationFrame((next) => this.#tick(next));
    this.#scrollAtEdges(now);
    const over = this.#target();
    if (over !== this.#over) this.#describe(over);
    this.#over = over;
    this.#ghost.style.transform = `translate(${this.#x}px, ${this.#y}px)`;
    tooltip.moveTo(this.#x, this.#y);
  }

  /** @param {number} now */
  #scrollAtEdges(now) {
    const { sheet } = this.#grid;
    const { top, bottom, left, right } = sheet.box;
    const elapsed = Math.min(50, now - this.#lastFrame);
    this.#lastFrame = now;
    const up = Math.min(EDGE, top + EDGE - this.#y);
    const down = this.#y > bottom ? 0 : this.#y - (bottom - EDGE);
    const depth = this.#x < left || this.#x > right ? 0 : up > 0 ? -up : Math.max(0, down);
    if (depth === 0) this.#atEdgeSince = now;
    else this.#atEdgeSince ||= now;
    if (now - this.#atEdgeSince < DWELL_MS) return;
    sheet.scrollTo(sheet.scrollTop + (depth / EDGE) * FASTEST * elapsed);
  }

  /** @param {string | null} name */
  #describe(name) {
    const { sheet } = this.#grid;
    const away = name !== null && name !== this.#pod.node;
    const verdict = away && this.#lifted.fit?.verdicts.get(name);
    sheet.ring(away ? name : undefined);
    for (const best of this.#best) best.element.classList.toggle("over", best.name === name);
    // A card shows its own verdict, as far as that has room.
    const onCard = sheet.layout.cards && sheet.nodeAt(this.#x, this.#y) !== null;
    if (!verdict || (onCard && findings(verdict).length <= CARD_HOLDS)) return tooltip.hide();
    tooltip.show(
      el("b", {}, `${headline(verdict).word} on ${name}`),

      notes(findings(verdict)),
    );
  }
}

/**
 * "Memory 47% → 63%": what the pod would do to a node, as shares of its capacity.
 * @param {Grid["scene"]} scene
 * @param {Pod} pod
 * @param {string} name
 */
function effect({ store, view: { size } }, pod, name) {
  const node = store.nodes.get(name);
  const before = node ? share(node, size) : null;
  if (before === null) return "";
  const after = before + (pod.requests[size] ?? 0) / (node?.capacity[size] ?? 1);
  return `${resourceName(size).replace(/.*\//, "")} ${percent(before)} → ${percent(after)}`;
}
