import { day, hour, minute } from "../../text/format";

/** The top of an axis of counts: round, at least `max`, and with a whole number at its middle. */
export function countCeiling(max: number) {
  const power = 10 ** Math.floor(Math.log10(Math.max(max, 1)));
  return [1, 2, 3, 4, 6, 8, 10].map((m) => m * power).find((top) => top >= max && top % 2 === 0) ?? 10 * power;
}

/** The same for milliseconds, round in the unit that the axis is read in. */
export function timeCeiling(max: number) {
  const unit = [day, hour, minute, 1000].find((u) => max > u) ?? 1;
  return countCeiling(max / unit) * unit;
}

/** The steps that get a label: the first of each quarter hour, six hours or two days on the local clock. */
export function roundTimes(times: number[]) {
  const length = (times.at(-1) ?? 0) - (times[0] ?? 0);
  const every = [15 * minute, 6 * hour].find((period) => length <= 4 * period) ?? 2 * day;
  const periods = times.map((at) => Math.floor((at - new Date(at).getTimezoneOffset() * minute) / every));
  return periods.flatMap((period, i) => (i > 0 && period !== periods[i - 1] ? i : []));
}

/** An SVG path through points. It breaks where a value is missing, and shows a lone point as a dot. */
export function linePath(points: ([x: number, y: number] | undefined)[]) {
  return points
    .map((point, i) => (!point ? "" : points[i - 1] ? `L${point.join(",")}` : `M${point.join(",")}h0`))
    .join("");
}
