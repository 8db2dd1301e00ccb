/** The nodes and pending pods on the screen, and all that can be done to them there. */

import { byId } from "../ui/dom.js";
import { watchDrags } from "./drag.js";
import { fetchFit } from "./fit.js";
import { watchHover } from "./hover.js";
import { watchKeys } from "./keys.js";
import { tools } from "./later.js";
import { CARDS } from "./layout.js";
import { Sheet } from "./sheet.js";
import { Tray } from "./tray.js";

/** @import { Pod } from "../feed/model.js" */
/** @import { Fit } from "./fit.js" */
/** @import { Scene } from "./scene.js" */

/** A notch of a mouse wheel is about 100; a pinch on a trackpad comes as many small ones. */
const WHEEL_STEP = 50;

export class Grid {
  /**
   * @param {Scene} scene
   * @param {(pod: Pod, target: string, fit: Fit) => unknown} drop what a drop or "Move to…" does
   */
  constructor(scene, drop) {
    this.scene = scene;
    this.drop = drop;
    /** Where the verdicts come from. Like `drop`, it is replaced along with the scene's store. */
    this.judge = (/** @type {Pod} */ pod) => fetchFit(scene, pod);
    /**
     * In a draft, takes a drag's drop in place of `drop`, and its verdict once that has come.
     * @type {((pod: Pod, target: string) => (fit: Fit | string) => void) | null}
     */
    this.sketch = null;
    this.sheet = new Sheet(byId("sheet"), scene);
    this.tray = new Tray(scene);
    watchHover(scene, this.sheet, (pinned) => this.pin(pinned));
    watchDrags(this);
    watchKeys(this);
    this.#watchZoom();
  }

  /** @param {{node: string | null, tile: string} | null} pinned */
  pin(pinned) {
    this.sheet.pin(pinned);
    this.tray.hold(pinned?.node === null);
  }

  /** @param {Pod} pod */
  async moveTo(pod) {
    const asked = this.judge(pod);
    asked.catch(() => {}); // The dialog shows why, once it has loaded.
    const { chooseTarget } = await tools();
    const target = await chooseTarget(this.scene, pod, asked);
    if (target) this.drop(pod, target, await asked);
  }

  #watchZoom() {
    const { sheet } = this;
    sheet.element.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
      const node = target instanceof HTMLCanvasElement && sheet.nodeAt(x, y);
      if (!node) return;
      sheet.zoomTo(CARDS, { x, y, step: true });
      sheet.reveal(node.name)?.querySelector("button")?.focus({ preventScroll: true });
      sheet.ring(node.name);
    });
    let turned = 0;
    /** @param {WheelEvent} event */
    const turn = (event) => {
      const zooming = event.ctrlKey || event.metaKey;
      // During a drag the glass lies over the sheet, and would keep the wheel from it.
      if (!zooming) return this.scene.lifted && sheet.scrollTo(sheet.scrollTop + event.deltaY);
      event.preventDefault();
      turned += event.deltaY;
      if (Math.abs(turned) < WHEEL_STEP) return;
      sheet.zoomTo(sheet.layout.zoom - Math.sign(turned), { x: event.clientX, y: event.clientY });
      turned = 0;
    };
    for (const element of [sheet.element, byId("glass")]) {
      element.addEventListener("wheel", turn, { passive: false });
    }
  }
}
