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

/** An SVG path through points. It breaks where a value is missing, and shows a lone point as a dot. */
export function linePath(points: ([x: number, y: number] | undefined)[]) {
  return points
    .map((point, i) => (!point ? "" : points[i - 1] ? `L${point.join(",")}` : `M${point.join(",")}h0`))
    .join("");
}
