/** Panning and zooming of the sheet on which the cards lie. */
/** @import { Box } from "./types.js" */

const MARGIN = 28; // Pixels, as is DRAG_THRESHOLD.
const DRAG_THRESHOLD = 4;
const LARGEST_FIT = 1.35;
const LEAST_READABLE = 0.8;
const FAR = 0.4;

export class Viewport {
  #x = 0;
  #y = 0;
  #scale = 1;
  #width = 1;
  #height = 1;
  /** Until the user moves it, the view follows the sizes of the sheet and the window. */
  #isFitted = true;
  #stage;
  #sheet;

  /** @param {HTMLElement} stage @param {HTMLElement} sheet */
  constructor(stage, sheet) {
    this.#stage = stage;
    this.#sheet = sheet;
    stage.addEventListener("pointerdown", (event) => this.#drag(event));
    stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => this.#isFitted && this.fit()).observe(stage);
  }

  /** @param {number} width @param {number} height */
  setSheet(width, height) {
    [this.#width, this.#height] = [width, height];
    if (this.#isFitted) this.fit();
  }

  fit() {
    const { clientWidth, clientHeight } = this.#stage;
    const across = (clientWidth - 2 * MARGIN) / this.#width;
    const down = (clientHeight - 2 * MARGIN) / this.#height;
    this.#scale = Math.max(0.002, Math.min(LARGEST_FIT, across, down));
    this.#centre(this.#width / 2, this.#height / 2);
    this.#isFitted = true;
  }

  /** @param {number} right @param {number} down */
  pan(right, down) {
    this.#x += right;
    this.#y += down;
    this.#isFitted = false;
    this.#sheet.classList.toggle("far", this.#scale < FAR);
    this.#sheet.style.transform = `translate(${this.#x}px, ${this.#y}px) scale(${this.#scale})`;
  }

  /** About a point of the stage. @param {number} factor */
  zoom(factor, x = this.#stage.clientWidth / 2, y = this.#stage.clientHeight / 2) {
    const scale = Math.min(3, Math.max(Math.min(0.02, this.#scale), this.#scale * factor));
    const growth = scale / this.#scale - 1;
    this.#scale = scale;
    this.pan((this.#x - x) * growth, (this.#y - y) * growth);
  }

  /** Brings a box to the middle, unless it can already be read. @param {Box} box */
  reveal({ x, y, width, height }) {
    const scale = this.#scale;
    /** @type {(middle: number, size: number, room: number) => boolean} */
    const isInside = (middle, size, room) => Math.abs(2 * middle - room) + size * scale <= room;
    if (
      scale >= LEAST_READABLE &&
      isInside(this.#x + x * scale, width, this.#stage.clientWidth) &&
      isInside(this.#y + y * scale, height, this.#stage.clientHeight)
    )
      return;
    if (scale < LEAST_READABLE) this.#scale = 1;
    this.#centre(x, y);
  }

  /** @param {number} x @param {number} y On the sheet. */
  #centre(x, y) {
    this.#x = this.#stage.clientWidth / 2 - x * this.#scale;
    this.#y = this.#stage.clientHeight / 2 - y * this.#scale;
    this.pan(0, 0);
  }

  /** A long list of states scrolls instead. @param {WheelEvent} event */
  #wheel(event) {
    const list = /** @type {Element} */ (event.target).closest(".states");
    if (list && list.scrollHeight > list.clientHeight + 1 && !event.ctrlKey) return;
    event.preventDefault();
    const { left, top } = this.#stage.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    const factor = 2 ** (-pixels / (event.ctrlKey ? 100 : 400)); // A pinch sets ctrlKey.
    this.zoom(factor, event.clientX - left, event.clientY - top);
  }

  /** Capturing the pointer keeps a drag that began on a state from clicking it.
   * @param {PointerEvent} start */
  #drag(start) {
    if (start.button !== 0 || start.target instanceof HTMLInputElement) return;
    const drag = new AbortController();
    let last = start;
    const move = (/** @type {PointerEvent} */ event) => {
      const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (event.pointerId !== start.pointerId) return;
      if (last === start && Math.hypot(right, down) < DRAG_THRESHOLD) return;
      this.#stage.setPointerCapture(start.pointerId);
      this.#stage.classList.add("dragged");
      this.pan(right, down);
      last = event;
    };
    const finish = () => {
      drag.abort();
      this.#stage.classList.remove("dragged");
    };
    addEventListener("pointermove", move, { signal: drag.signal });
    addEventListener("pointerup", finish, { signal: drag.signal });
    addEventListener("pointercancel", finish, { signal: drag.signal });
  }
}
