// Numbers and times, for people.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { maximumSignificantDigits: 2, maximumFractionDigits: 2, roundingPriority: "lessPrecision" });

export const count = (n) => whole.format(n);

export const rate = (n) => (n < 100 ? short : whole).format(n);

export const counted = (n, one, many = one + "s") => `${count(n)} ${n === 1 ? one : many}`;

export const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${rate(n / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(ms) {
  const [size, unit] = [[86400e3, "d"], [3600e3, "h"], [60e3, "min"]].find(([size]) => ms >= 2 * size) ?? [1e3, "s"];
  return `${count(ms / size)} ${unit}`;
}

const pad = (n, width = 2) => String(n).padStart(width, "0");

// day and clock are in the browser's time zone.
export const day = (date) => `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())}`;

export const clock = (date) => `${pad(date.getHours())}:${pad(date.getMinutes())}:${pad(date.getSeconds())}`;

export const exactClock = (date) => `${clock(date)}.${pad(date.getMilliseconds(), 3)}`;

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

// localTime is the value of a datetime-local input.
export const localTime = (date) => `${day(date)}T${clock(date)}`;
