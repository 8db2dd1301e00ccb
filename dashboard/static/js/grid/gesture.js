/** Tells a drag from a click or a scroll, for mouse, pen and touch alike. */

/** A mouse that has moved this far with its button down is dragging. */
const SLOP = 5;
/** A finger lifts a tile by resting on it. One that moves sooner is scrolling. */
const HOLD_MS = 280;
const FINGER_SLOP = 10;

/**
 * @typedef {object} Dragging
 * @property {(x: number, y: number) => void} lift
 * @property {(x: number, y: number) => void} move
 * @property {(dropped: boolean) => void} end called once, whether or not anything was lifted
 */

/**
 * Follows one press to its end.
 * @param {PointerEvent} press
 * @param {Dragging} dragging
 */
export function followPress(press, dragging) {
  const done = new AbortController();
  const { signal } = done;
  const touch = press.pointerType === "touch";
  const hold = touch ? setTimeout(lift, HOLD_MS) : undefined;
  let lifted = false;

  function lift() {
    lifted = true;
    dragging.lift(press.clientX, press.clientY);
  }

  /** @param {boolean} dropped */
  function end(dropped) {
    clearTimeout(hold);
    done.abort();
    if (lifted) swallowClick();
    dragging.end(lifted && dropped);
  }

  /**
   * @param {"pointermove" | "pointerup" | "pointercancel"} type
   * @param {(event: PointerEvent) => void} listener
   */
  const on = (type, listener) =>
    addEventListener(type, (event) => event.pointerId === press.pointerId && listener(event), {
      signal,
    });

  on("pointermove", ({ clientX: x, clientY: y }) => {
    if (!lifted) {
      const distance = Math.hypot(x - press.clientX, y - press.clientY);
      if (touch && distance > FINGER_SLOP) return end(false);
      if (touch || distance < SLOP) return;
      lift();
    }
    dragging.move(x, y);
  });
  on("pointerup", () => end(true));
  on("pointercancel", () => end(false));
  addEventListener("blur", () => end(false), { signal });
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "Escape" || !lifted) return;
      event.stopPropagation();
      end(false);
    },
    { signal, capture: true },
  );
  if (touch) addEventListener("contextmenu", (event) => event.preventDefault(), { signal });
}

/** Letting go over the tile that was lifted is no click on it. */
function swallowClick() {
  const done = new AbortController();
  const options = { signal: done.signal, capture: true };
  addEventListener("click", (event) => event.stopPropagation(), options);
  addEventListener("pointerdown", () => done.abort(), options);
  addEventListener("keydown", () => done.abort(), options);
}
