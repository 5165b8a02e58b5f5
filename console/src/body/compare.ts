import { diffArrays } from "diff";
import { isJson, jsonLines, plainLines, type Line } from "./lines";

export type Row = { kind: "same" | "changed"; left?: Line; right?: Line } | { kind: "skipped"; count: number };

interface Block<T> {
  same: boolean;
  left: T[];
  right: T[];
}

/** Lines up two lists. Where that would take over `steps` steps, everything between their equal ends counts as changed. */
function align<T>(a: T[], b: T[], equal: (x: T, y: T) => boolean, steps: number): Block<T>[] {
  const most = Math.min(a.length, b.length);
  let head = 0;
  while (head < most && equal(a[head] as T, b[head] as T)) head++;
  let tail = 0;
  while (head + tail < most && equal(a.at(-1 - tail) as T, b.at(-1 - tail) as T)) tail++;

  const blocks: Block<T>[] = [];
  let [i, j] = [0, 0];
  const take = (same: boolean, fromA: number, fromB: number) => {
    const [left, right] = [a.slice(i, (i += fromA)), b.slice(j, (j += fromB))];
    const last = blocks.at(-1);
    if (last?.same === same) Object.assign(last, { left: last.left.concat(left), right: last.right.concat(right) });
    else if (fromA + fromB > 0) blocks.push({ same, left, right });
  };

  take(true, head, head);
  const [restA, restB] = [a.slice(head, a.length - tail), b.slice(head, b.length - tail)];
  const maxEditLength = Math.min(1000, Math.floor(steps / (restA.length + restB.length)));
  const changes = diffArrays(restA, restB, { comparator: equal, maxEditLength });
  if (!changes) take(false, restA.length, restB.length);
  for (const { added, removed, count } of changes ?? [])
    take(!added && !removed, added ? 0 : count, removed ? 0 : count);
  take(true, tail, tail);
  return blocks;
}

const context = 4;
const longestUnfolded = 40;

/** Two bodies side by side. Every character of both is kept, except that long equal stretches are folded. */
export function diffRows(left: string, right: string): Row[] {
  const lay = isJson(left) && isJson(right) ? (text: string) => jsonLines(text, true) : plainLines;
  return align(lay(left), lay(right), (x, y) => x.text === y.text, 20_000_000).flatMap((block) => {
    const rows = Array.from({ length: Math.max(block.left.length, block.right.length) }, (_, i): Row => ({
      kind: block.same ? "same" : "changed",
      left: block.left[i],
      right: block.right[i],
    }));
    if (!block.same || rows.length <= longestUnfolded) return rows;
    const skipped: Row = { kind: "skipped", count: rows.length - 2 * context };
    return [...rows.slice(0, context), skipped, ...rows.slice(-context)];
  });
}

export interface Stretch {
  text: string;
  changed: boolean;
}

/** Marks the words and signs in which two lines differ. */
export function diffWords(left: string, right: string): { left: Stretch[]; right: Stretch[] } {
  const words = (text: string) => text.match(/\w+|[^]/gu) ?? [];
  const blocks = align<string>(words(left), words(right), (x, y) => x === y, 100_000);
  const side = (name: "left" | "right") =>
    blocks.map((block) => ({ text: block[name].join(""), changed: !block.same })).filter((stretch) => stretch.text);
  return { left: side("left"), right: side("right") };
}

/** The offset of the first byte that differs. It finds what text hides: two invalid bytes decode alike. */
export function firstDifference(a: Uint8Array, b: Uint8Array) {
  const at = a.findIndex((byte, i) => byte !== b[i]);
  return at < 0 ? a.length : at;
}
