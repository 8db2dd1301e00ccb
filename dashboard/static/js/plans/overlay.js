/** What a plan or a draft does to the grid: the projected cluster, the arrows, and the bar above. */

import { morph } from "../grid/morph.js";
import { byId, el } from "../ui/dom.js";
import { Arrows } from "./arrows.js";
import { Projection } from "./projection.js";

/** @import { Store } from "../feed/store.js" */
/** @import { Grid } from "../grid/grid.js" */
/** @import { Arrow } from "./arrows.js" */
/** @import { Edits } from "./projection.js" */

/**
 * @typedef {object} Showing
 * @property {Arrow[]} arrows
 * @property {() => Edits} [edits] without them the grid stays live, and only gains the arrows
 * @property {string} [title]
 * @property {Pick<Grid, "drop" | "judge" | "sketch">} [hands] what a drag does meanwhile
 */

/** A projection copies the cluster's index of pods, which is too much to do for every batch. */
const REFRESH_MS = 1000;

export class Overlay {
  #grid;
  #live;
  #liveHands;
  #projection;
  /** @type {Showing | null} */
  #showing = null;
  #after = true;
  #timer = 0;

  /**
   * @param {Grid} grid
   * @param {Store} live
   */
  constructor(grid, live) {
    this.#grid = grid;
    this.#live = live;
    this.#liveHands = { drop: grid.drop, judge: grid.judge, sketch: null };
    this.#projection = new Projection(live);
    this.arrows = new Arrows(grid.sheet);
    live.subscribe(() => this.#showing?.edits && this.#later());
  }

  /** @param {Showing | null} showing */
  show(showing) {
    this.#showing = showing;
    this.#after = true;
    Object.assign(this.#grid, showing?.hands ?? this.#liveHands);
    this.arrows.show(showing?.arrows ?? []);
    this.#paint();
  }

  #later() {
    this.#timer ||= setTimeout(() => {
      this.#timer = 0;
      if (this.#grid.scene.lifted) this.#later();
      else if (this.#showing?.edits) this.#paint();
    }, REFRESH_MS);
  }

  #paint() {
    const { scene } = this.#grid;
    const edits = this.#showing?.edits?.();
    const marked = scene.planned.size > 0;
    scene.planned.clear();
    for (const [key, target] of edits?.moves ?? []) {
      const source = this.#live.pods.get(key)?.node ?? "Pending";
      scene.planned.set(key, this.#after ? `from ${source}` : `to ${target}`);
    }
    if (edits && this.#after) {
      this.#projection.lay(edits);
      scene.draw(this.#projection);
    } else if (scene.store === this.#projection) {
      this.#projection = new Projection(this.#live);
      scene.draw(this.#live);
    } else if (marked || edits) scene.redraw({ all: true });
    byId("plan-bar").hidden = !edits;
    byId("stage").classList.toggle("projected", Boolean(edits) && this.#after);
    if (edits) this.#paintBar();
  }

  #paintBar() {
    /** @type {(word: string, after: boolean) => HTMLElement} */
    const side = (word, after) =>
      el(
        "button",
        {
          class: "button small",
          onclick: () => {
            this.#after = after;
            this.#paint();
          },
        },
        word,
      );
    const bar = byId("plan-bar");
    // Made once, so that the pressed button keeps the focus.
    if (!bar.firstChild) {
      const group = { class: "segments", role: "group", "aria-label": "Show the cluster" };
      bar.append(el("div", group, side("Before", false), side("After", true)), el("p"));
    }
    bar.querySelectorAll("button").forEach((button, at) => {
      button.ariaPressed = String(Boolean(at) === this.#after);
    });
    morph(
      /** @type {Element} */ (bar.lastChild),
      el("b", {}, this.#showing?.title),
      this.#after ? " Nothing has changed yet." : " This is the cluster as it is now.",
    );
  }
}
