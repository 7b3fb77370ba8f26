/** The cards and arrows, and getting about them. The whole graph is one stop for the Tab key. */
/** @import { Box, Layout, ModelNode } from "./types.js" */
/** @import { Settle } from "./cards.js" */
import { Card } from "./cards.js";
import { part } from "./dom.js";
import { Viewport } from "./viewport.js";

const ZOOM_STEP = 1.3;
const PAN_STEP = 120;

/** @type {Record<string, [number, number]>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Layout["arrows"][number]} arrow @param {boolean} informs It ends at a decision. */
function drawArrow({ path }, informs) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", "path");
  const [start, ...curves] = path.map(({ x, y }) => `${x} ${y}`);
  element.setAttribute("d", `M${start} C${curves.join(" ")}`);
  element.classList.toggle("informs", informs);
  return element;
}

export class Graph {
  /** @type {Card[]} */
  cards = [];
  /** @type {Layout} */
  #layout = { width: 0, height: 0, boxes: [], arrows: [] };
  /** @type {HTMLElement | undefined} */
  #tabStop;
  #viewport = new Viewport(part("stage"), part("sheet"));
  #settle;

  /** @param {Settle} settle */
  constructor(settle) {
    this.#settle = settle;
    part("zoom-in").onclick = () => this.#viewport.zoom(ZOOM_STEP);
    part("zoom-out").onclick = () => this.#viewport.zoom(1 / ZOOM_STEP);
    part("fit").onclick = () => this.#viewport.fit();
    addEventListener("keydown", (event) => this.#press(event) && event.preventDefault());
  }

  /** @param {ModelNode[]} nodes @param {Layout} layout */
  draw(nodes, layout) {
    const focused = this.cards.find((card) => card.element.contains(document.activeElement));
    this.#layout = layout;
    this.cards = nodes.map((node, index) => this.#makeCard(node, index));
    part("cards").replaceChildren(...this.cards.map((card) => card.element));
    part("paths").replaceChildren(
      ...layout.arrows.map((arrow) => drawArrow(arrow, nodes[arrow.to].role === "decision")),
    );
    this.#viewport.setSheet(layout.width, layout.height);
    this.#moveTabStop(this.cards[0]?.stops[0]);
    this.cards.find((card) => card.node.name === focused?.node.name)?.stops[0].focus();
  }

  /** Marks the cards whose names hold the text, and gives them, best match first.
   * @param {string} text In lower case. */
  find(text) {
    const nameOf = (/** @type {Card} */ card) => card.node.name.toLowerCase();
    const found = new Set(this.cards.filter((card) => text && nameOf(card).includes(text)));
    for (const card of this.cards) card.element.classList.toggle("found", found.has(card));
    part("cards").classList.toggle("finding", found.size > 0);
    return [...found].sort((a, b) => nameOf(a).length - nameOf(b).length);
  }

  /** @param {Card} card */
  reveal(card) {
    this.#viewport.reveal(this.#layout.boxes[this.cards.indexOf(card)]);
  }

  /** @param {string} name */
  visit(name) {
    const card = this.cards.find((each) => each.node.name === name);
    if (!card) return;
    this.reveal(card);
    card.stops[0].focus();
  }

  /** @param {ModelNode} node @param {number} index */
  #makeCard(node, index) {
    const card = new Card(node, this.#settle);
    const { x, y, width, height } = this.#layout.boxes[index];
    Object.assign(card.element.style, {
      left: `${x - width / 2}px`,
      top: `${y - height / 2}px`,
      width: `${width}px`,
      height: `${height}px`,
    });
    card.element.onclick = () => part("sheet").matches(".far") && this.reveal(card);
    card.element.onpointerenter = () => this.#trace(index);
    card.element.onpointerleave = () => this.#trace(-1);
    card.element.addEventListener("focusin", (event) => {
      const stop = card.stops.find((each) => each === event.target);
      if (stop) this.#moveTabStop(stop);
      this.#trace(index);
      if (stop?.matches(":focus-visible:not(:hover)")) this.reveal(card);
    });
    return card;
  }

  /** @param {HTMLElement | undefined} stop */
  #moveTabStop(stop) {
    if (this.#tabStop) this.#tabStop.tabIndex = -1;
    if (stop) stop.tabIndex = 0;
    this.#tabStop = stop;
  }

  /** Picks out the arrows into and out of a card. @param {number} index */
  #trace(index) {
    const paths = part("paths").children;
    this.#layout.arrows.forEach(({ from, to }, i) =>
      paths[i].classList.toggle("traced", from === index || to === index),
    );
  }

  /** The nearest card in a direction, where a step aside counts double.
   * @param {Box} from @param {number} right @param {number} down */
  #neighbour(from, right, down) {
    const distances = this.#layout.boxes.map(({ x, y }) => {
      const ahead = (x - from.x) * right + (y - from.y) * down;
      const aside = Math.abs((x - from.x) * down + (y - from.y) * right);
      return ahead > 1 ? ahead + 2 * aside : Infinity;
    });
    const least = Math.min(...distances);
    return least < Infinity ? this.cards[distances.indexOf(least)] : undefined;
  }

  /** @param {HTMLElement} stop @param {number} right @param {number} down */
  #step(stop, right, down) {
    const index = this.cards.findIndex((card) => card.stops.includes(stop));
    if (index < 0) return false;
    const { stops } = this.cards[index];
    const within = down ? stops[stops.indexOf(stop) + down] : undefined;
    const next = this.#neighbour(this.#layout.boxes[index], right, down);
    (within ?? next?.stops.at(down < 0 ? -1 : 0))?.focus();
    return true;
  }

  /** @param {KeyboardEvent} event @returns {boolean} Whether the key was used. */
  #press({ key, target, shiftKey, ctrlKey, metaKey, altKey }) {
    if (ctrlKey || metaKey || altKey || !(target instanceof HTMLElement)) return false;
    const field = target instanceof HTMLInputElement ? target : undefined;
    if (key in DIRECTIONS) {
      const [right, down] = DIRECTIONS[key];
      const edge = right < 0 ? 0 : field?.value.length;
      if (field && (shiftKey || (right && field.selectionStart !== edge))) return false;
      if (!shiftKey) return this.#step(target, right, down);
      this.#viewport.pan(-PAN_STEP * right, -PAN_STEP * down);
    } else if (field) return false;
    else if (key === "+" || key === "=") this.#viewport.zoom(ZOOM_STEP);
    else if (key === "-") this.#viewport.zoom(1 / ZOOM_STEP);
    else if (key === "0") this.#viewport.fit();
    else return false;
    return true;
  }
}
