import { expect, test } from "vitest";
import { day, hour, minute, plural, relative, sentence, span } from "./format";
import { reveal } from "./invisible";

const shown = (text: string, spaces = false) =>
  reveal(text, spaces)
    .map((piece) => piece.text)
    .join("");

test("every character that cannot be seen gets a sign", () => {
  expect(shown("a\u200Bb\u202Ec\u00A0\u2028\u0000\u{E0041}\u3164")).toBe(
    "aU+200BbU+202EcU+00A0U+2028U+0000U+E0041U+3164",
  );
  expect(shown("é 😀\t\r\n")).toBe("é 😀→U+000D↵");
  expect(shown("a  b", true)).toBe("a··b");
});

test("counts keep every digit", () => {
  expect(plural(9007199254740993n, "item")).toBe("9,007,199,254,740,993 items");
  expect(plural(1n, "body", "bodies")).toBe("1 body");
});

test("lengths of time and distances take one unit", () => {
  expect([12, 1500, 90_000, 47 * hour, 3 * day].map(span)).toEqual(["12 ms", "1.5 s", "1.5 min", "47 h", "3 days"]);
  expect([-4000, -119_000, 3 * hour + 59 * minute, -50 * hour].map((at) => relative(at, 0))).toEqual([
    "just now",
    "1 min ago",
    "in 3 h",
    "2 days ago",
  ]);
});

test("a message becomes a sentence, and a name at its start keeps its case", () => {
  expect(["the queue is paused", "order_id is too long", "licensehook does not answer."].map(sentence)).toEqual([
    "The queue is paused.",
    "order_id is too long.",
    "licensehook does not answer.",
  ]);
});
