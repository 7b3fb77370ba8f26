/** Numbers as text. A simulated figure shows no more digits than its standard error supports. */

/** @param {number} value */
const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)));

/**
 * Four significant digits, and all of the whole part.
 * @param {number | null | undefined} value @param {number | null} [error]
 */
export function showNumber(value, error) {
  if (value === null || value === undefined) return "–";
  if (value === 0) return "0";
  const size = magnitude(value);
  const isExtreme = size < -4 || size > 9;
  const wanted = isExtreme ? 4 : Math.max(4, size + 1);
  const supported = error ? Math.max(1, size - magnitude(error) + 1) : wanted;
  return value
    .toLocaleString("en-US", {
      maximumSignificantDigits: Math.min(wanted, supported),
      notation: isExtreme ? "scientific" : "standard",
    })
    .replace("E", "e")
    .replace(/^-/, "−");
}

/** @param {number | null | undefined} value @param {number | null} [error] */
export function showEstimate(value, error) {
  return showNumber(value, error) + (error ? `\u00a0±\u00a0${showNumber(error, error)}` : "");
}

/** The same as showNumber, in millions where that is shorter.
 * @param {number | null | undefined} value @param {number | null} [error] */
export function showBrief(value, error) {
  const isMillions = value && Math.abs(value) >= 1e6 && Math.abs(value) < 1e10;
  return isMillions ? `${showNumber(value / 1e6, (error ?? 0) / 1e6)}M` : showNumber(value, error);
}

/** Only what is certain is shown as 0% or 100%. @param {number} probability @param {number} [error] */
export function showPercent(probability, error = 0) {
  if (probability > 0 && probability < 0.0005) return "<0.1%";
  if (probability > 0.9995 && probability < 1 - 1e-12) return ">99.9%";
  const isWhole = probability === 0 || probability > 0.9995 || error >= 0.01;
  return `${(100 * probability).toFixed(isWhole ? 0 : 1)}%`;
}

/** A label as it is, and a number in short. @param {string | number} state */
export function showState(state) {
  return typeof state === "string" ? state : showNumber(state);
}

/**
 * A member under a user's name, which may be "constructor".
 * @template T @param {Record<string, T> | undefined} record @param {string} name
 */
export function member(record, name) {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}
