/** A slider and a field for each constant. */
/** @import { Constant } from "./types.js" */
import { fillField, label, make, numberField, part } from "./dom.js";
import { showNumber } from "./figures.js";

const MOST_SHOWN = 40;

/** @typedef {(name: string, value: number | undefined) => void} Tune */

/** The least of 1, 2, 5, 10, 20... that is not below a number. @param {number} number */
function roundUp(number) {
  const exponent = Math.floor(Math.log10(number));
  return [1, 2, 5, 10].map((digit) => Number(`${digit}e${exponent}`)).find((n) => n >= number) ?? 1;
}

/**
 * A model states no ranges. A fraction is taken for a probability, and a whole number for a count.
 * @param {number} value
 */
function rangeAround(value) {
  const size = Math.abs(value) || 0.5;
  const end = size < 1 ? Math.min(1, roundUp(5 * size)) : roundUp(2 * size);
  const step = Math.max(roundUp(end / 200), Number.isInteger(value) && size > 1 ? 1 : 0);
  return { min: String(value < 0 ? -end : 0), max: String(value < 0 ? 0 : end), step: String(step) };
}

class Slider {
  #range = Object.assign(make("input", ""), { type: "range" });
  #field;
  #shown = NaN;

  /** @param {Constant} constant As the file has it. @param {Tune} tune */
  constructor({ name, value }, tune) {
    this.name = name;
    Object.assign(this.#range, rangeAround(value), { ariaLabel: name });
    this.#range.oninput = () => tune(name, Number(this.#range.value));
    this.#field = numberField(`value of ${name}`, (typed) => {
      this.#shown = NaN;
      tune(name, typed);
    });
    const restore = make("button", "link", `↺ ${showNumber(value)}`);
    restore.ariaLabel = `restore ${name}`;
    restore.onclick = () => {
      tune(name, undefined);
      this.#range.focus();
    };
    this.element = make("div", "constant", label(name), restore, this.#field, this.#range);
  }

  /** @param {number} value @param {boolean} isMoved */
  show(value, isMoved) {
    this.element.classList.toggle("moved", isMoved);
    if (value === this.#shown) return;
    this.#shown = value;
    if (value < Number(this.#range.min) || value > Number(this.#range.max))
      Object.assign(this.#range, rangeAround(value));
    this.#range.value = String(value);
    fillField(this.#field, String(Number(value.toPrecision(10))));
  }
}

export class Sliders {
  /** @type {Slider[]} */
  #sliders = [];
  #tune;

  /** @param {Tune} tune */
  constructor(tune) {
    this.#tune = tune;
  }

  /** @param {Constant[]} constants */
  draw(constants) {
    this.#sliders = constants.map((constant) => new Slider(constant, this.#tune));
    part("constants").replaceChildren(...this.#sliders.map((slider) => slider.element));
    part("tuning").hidden = !constants.length;
  }

  /**
   * @param {Constant[]} constants As last computed: one may be a formula of another.
   * @param {Map<string, number>} moved
   */
  show(constants, moved) {
    const values = new Map(constants.map(({ name, value }) => [name, value]));
    for (const slider of this.#sliders) {
      const value = moved.get(slider.name) ?? values.get(slider.name);
      if (value !== undefined) slider.show(value, moved.has(slider.name));
    }
    part("restore").hidden = !moved.size;
  }

  /** Shows only those whose names hold the text, if any do. @param {string} text In lower case. */
  find(text) {
    const found = this.#sliders.filter((slider) => slider.name.toLowerCase().includes(text));
    const listed = found.length ? found : this.#sliders;
    const shown = new Set(listed.slice(0, MOST_SHOWN));
    for (const slider of this.#sliders) slider.element.hidden = !shown.has(slider);
    const rest = listed.length - shown.size;
    part("more-constants").textContent = rest ? `Use Find for the other ${showNumber(rest)}.` : "";
    return text ? found.length : 0;
  }
}
