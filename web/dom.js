/** Making elements. Text is only ever added as text, so no label can become markup. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** One of the elements of index.html. @param {string} id @returns {HTMLElement} */
export function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** A name that may be cut short, and is then still shown on hover. @param {string} text */
export function label(text) {
  return Object.assign(make("span", "label", text), { title: text });
}

/**
 * Lays an element over part of its parent's width.
 * @param {HTMLElement} element @param {number} from @param {number} to Both from 0 to 1.
 */
export function stretch(element, from, to) {
  element.style.left = `${100 * from}%`;
  element.style.width = `${100 * (to - from)}%`;
}

/**
 * A field for one number, which may be typed as 1,500 or 5%. Other text is marked as invalid.
 * @param {string} description
 * @param {(value: number | undefined) => void} onChange Gets undefined when the field is emptied.
 */
export function numberField(description, onChange) {
  const field = Object.assign(make("input", ""), { type: "text", ariaLabel: description });
  const number = /^([-+]?(?:[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?|\d+\.?\d*|\.\d+))(?:e([-+]?\d+))?\s*(%?)$/i;
  field.addEventListener("input", () => field.setCustomValidity(""));
  field.addEventListener("change", () => {
    const text = field.value.trim().replace("−", "-");
    const [, digits = "", exponent = "0", percent] = number.exec(text) ?? [];
    const value = Number(`${digits.replaceAll(",", "")}e${Number(exponent) - (percent ? 2 : 0)}`);
    if (!text || Number.isFinite(value)) return onChange(text ? value : undefined);
    field.setCustomValidity("Type a number, such as 0.25, 25% or 1,500.");
    field.reportValidity();
  });
  return field;
}

/** @param {HTMLInputElement} field A numberField. @param {string} text */
export function fillField(field, text) {
  field.value = text;
  field.setCustomValidity("");
}
