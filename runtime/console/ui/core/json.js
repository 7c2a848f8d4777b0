// Reads JSON without rounding: a 64-bit integer keeps its digits.

export function parse(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, { source }) => (typeof value === "number" && /^-?\d{16,}$/.test(source) ? JSON.rawJSON(source) : value));
}

// Whether a value is an object or an array. A large integer is neither.
export const isNested = (value) => typeof value === "object" && value !== null && !JSON.isRawJSON(value);
