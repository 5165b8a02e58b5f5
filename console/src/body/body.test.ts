import { expect, test } from "vitest";
import { diffRows, diffWords, firstDifference } from "./compare";
import { decode, isJson, jsonLines, pageStarts, plainLines, type Line } from "./lines";

const drawn = (lines: Line[]) => lines.map((line) => "  ".repeat(line.depth) + line.text);
const joined = (lines: (Line | undefined)[]) => lines.map((line) => line?.text ?? "").join("");
const mebibyte = 1 << 20;

test("formatting changes no digit, escape, repeated key or order", () => {
  const body = String.raw`{"n":9007199254740993,"2":[1.0,-0,1E400],"s":"\u2028\/\ud83d \"{a, b}\\","n":{ },"e":[]}`;
  expect(drawn(jsonLines(body))).toEqual([
    "{",
    '  "n": 9007199254740993,',
    '  "2": [',
    "    1.0,",
    "    -0,",
    "    1E400",
    "  ],",
    String.raw`  "s": "\u2028\/\ud83d \"{a, b}\\",`,
    '  "n": {},',
    '  "e": []',
    "}",
  ]);
});

test.each([
  ["whitespace", ' {\r\n\t"a" : [ 1 , { } ] }\n\n'],
  ["a long string of escapes", JSON.stringify("\n".repeat(mebibyte / 2))],
  ["a long string of emoji", JSON.stringify("😀".repeat(mebibyte / 4))],
  ["deep nesting", "[".repeat(mebibyte / 2) + "]".repeat(mebibyte / 2)],
  ["many values", `[${"0,".repeat(mebibyte / 2)}0]`],
])("a body with %s is laid out whole, in bounded lines and pages", (_, body) => {
  expect(isJson(body)).toBe(true);
  for (const lines of [jsonLines(body, true), plainLines(body)]) {
    expect(joined(lines) === body).toBe(true);
    expect(
      lines.every((line) => line.text.length <= 4000 && line.depth <= 20 && !/\p{Surrogate}/u.test(line.text)),
    ).toBe(true);
    const starts = pageStarts(lines, (line) => line.text.length);
    const pages = starts.map((start, i) => lines.slice(start, starts[i + 1]));
    expect(pages.every((page) => page.length <= 500 && joined(page).length <= 34_000)).toBe(true);
  }
});

test("decoding keeps a byte order mark, and marks a byte that is not UTF-8", () => {
  expect(decode(Uint8Array.of(0xef, 0xbb, 0xbf, 0x61, 0xff))).toBe("\uFEFFa\uFFFD");
});

const changes = (left: string, right: string) =>
  diffRows(left, right).flatMap((row) => (row.kind === "changed" ? [[row.left?.text, row.right?.text]] : []));

test("the diff finds a last digit, a space and a final line feed", () => {
  expect(changes('{"a":9007199254740993,"b":1,"c":2}', '{"a":9007199254740992,"b":1,"c": 2}\n')).toEqual([
    ['"a":9007199254740993,', '"a":9007199254740992,'],
    ['"c":2', '"c": 2'],
    ["}", "}\n"],
  ]);
});

test("an added line faces a gap, and text that is not JSON is compared by line", () => {
  expect(changes("a\nc\n", "a\nb\nc\n")).toEqual([[undefined, "b\n"]]);
});

test("long equal stretches are folded", () => {
  const list = (last: number) => `[${"0,".repeat(1000)}${last}]`;
  const rows = diffRows(list(1), list(2));
  expect(rows).toHaveLength(11);
  expect(rows[4]).toEqual({ kind: "skipped", count: 993 });
});

test("two large bodies with nothing in common are still shown whole", () => {
  const list = (from: number) => JSON.stringify(Array.from({ length: 130_000 }, (_, i) => from + i));
  const [left, right] = [list(1_000_000), list(2_000_000)];
  const rows = diffRows(left, right).filter((row) => row.kind !== "skipped");
  expect(joined(rows.map((row) => row.left)) === left).toBe(true);
  expect(joined(rows.map((row) => row.right)) === right).toBe(true);
});

test("only the words that differ are marked", () => {
  expect(diffWords('"plan":"pro"', '"plan":"pro\u200B"')).toEqual({
    left: [
      { text: '"plan":"pro', changed: false },
      { text: '"', changed: false },
    ],
    right: [
      { text: '"plan":"pro', changed: false },
      { text: "\u200B", changed: true },
      { text: '"', changed: false },
    ],
  });
});

test("the first differing byte is found, also where one body is the start of the other", () => {
  expect(firstDifference(Uint8Array.of(1, 0xfe), Uint8Array.of(1, 0xff))).toBe(1);
  expect(firstDifference(Uint8Array.of(1), Uint8Array.of(1, 2))).toBe(1);
  expect(firstDifference(Uint8Array.of(1, 2), Uint8Array.of(1))).toBe(1);
});
