type Count = bigint | number;

const exact = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const number = (n: Count) => exact.format(n);

/** For tight places: 12.3K. */
export const compact = (n: Count) => short.format(n);

export const plural = (n: Count, one: string, many = `${one}s`) => `${number(n)} ${Number(n) === 1 ? one : many}`;

export const sum = <T>(items: T[], count: (item: T) => bigint) =>
  items.reduce((total, item) => total + count(item), 0n);

export const size = (bytes: number) =>
  bytes < 10_240 ? plural(bytes, "byte") : `${number(Math.round(bytes / 1024))} KiB`;

export const capital = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** The server's messages are in Go's style: lower case, with no full stop. A leading field name stays as it is. */
export const sentence = (text: string) =>
  (/^(?!licensehook)[a-z]+[ ,]/.test(text) ? capital(text) : text) + (/[.!?]$/.test(text) ? "" : ".");

export const minute = 60_000;
export const hour = 60 * minute;
export const day = 24 * hour;

/** A length of time, in the one unit that suits it. */
export function span(ms: number) {
  const tenths = (n: number) => (n < 10 ? Math.round(n * 10) / 10 : Math.round(n));
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < minute) return `${tenths(ms / 1000)} s`;
  if (ms < hour) return `${tenths(ms / minute)} min`;
  if (ms < 2 * day) return `${tenths(ms / hour)} h`;
  return ms < 730 * day ? `${tenths(ms / day)} days` : `${tenths(ms / day / 365.25)} years`;
}

/** "5 min ago" or "in 2 h". */
export function relative(at: number, now: number) {
  const distance = Math.abs(at - now);
  if (distance < 5000) return "just now";
  const unit = [day, hour, minute].find((u) => distance >= (u === day ? 2 * day : u)) ?? 1000;
  const text = span(Math.floor(distance / unit) * unit);
  return at < now ? `${text} ago` : `in ${text}`;
}

const formatter = (options: Intl.DateTimeFormatOptions) => {
  const format = new Intl.DateTimeFormat("en-GB", options);
  return (at: number) => format.format(at);
};
const date = { day: "numeric", month: "short" } as const;
const clock = { hour: "2-digit", minute: "2-digit" } as const;

export const clockTime = formatter(clock);
export const dayAndMonth = formatter(date);
export const shortTime = formatter({ ...date, ...clock, second: "2-digit" });
export const fullTime = formatter({ ...date, year: "numeric", ...clock, second: "2-digit", timeZoneName: "short" });
