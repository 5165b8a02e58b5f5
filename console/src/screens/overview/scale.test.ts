import { expect, test } from "vitest";
import { countCeiling, linePath, roundTimes, timeCeiling } from "./scale";

test("an axis ends on a round number that holds the data", () => {
  expect([0, 1, 3, 10, 11, 250, 9001].map(countCeiling)).toEqual([2, 2, 4, 10, 20, 300, 10_000]);
  expect([0, 730, 1200, 200_000].map(timeCeiling)).toEqual([2, 800, 2000, 240_000]);
});

test("an hour is labelled at its quarters", () => {
  const times = Array.from({ length: 60 }, (_, i) => new Date(2027, 0, 2, 9, 7 + i).getTime());
  expect(roundTimes(times)).toEqual([8, 23, 38, 53]);
});

test("a line breaks where nothing was measured", () => {
  expect(linePath([[0, 1], [1, 2], undefined, [3, 4]])).toBe("M0,1h0L1,2M3,4h0");
});
