// Lays a body out in lines. It works on the text alone, so no digit or escape can change.

export interface Line {
  text: string;
  /** How far to indent. The indentation is drawn, and is not part of the text. */
  depth: number;
}

const maxLineLength = 2000;
const maxDepth = 20;

/** A byte order mark stays in the text, where it is shown. */
export const decode = (bytes: Uint8Array) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);

export function isJson(text: string) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Matches a string, a run of whitespace, a mark, or a number or keyword. */
export const jsonToken = /"[^"\\]*(?:\\[^][^"\\]*)*"|[ \t\r\n]+|[{}[\],:]|[^ \t\r\n{}[\],:]+/g;

/** The text's own lines, each with its line feed. */
export const plainLines = (text: string) =>
  cut((text.match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => ({ text: line, depth: 0 })));

/**
 * Valid JSON with one value to a line. With `keepWhitespace` the lines join to exactly the
 * text again; without, the only change is to whitespace between tokens.
 */
export function jsonLines(text: string, keepWhitespace = false): Line[] {
  let line: Line = { text: "", depth: 0 };
  const lines = [line];
  let depth = 0;
  let last = "";
  for (const [token] of text.matchAll(jsonToken)) {
    if (token.trim() === "") {
      if (keepWhitespace) line.text += token;
      continue;
    }
    const opened = last === "{" || last === "[";
    const closes = token === "}" || token === "]";
    depth += Number(opened) - Number(closes);
    // An empty object or array both opens and closes here, and stays on its line.
    if (last === "," || opened !== closes) {
      line = { text: "", depth: Math.min(depth, maxDepth) };
      lines.push(line);
    }
    line.text += token === ":" && !keepWhitespace ? ": " : token;
    last = token;
  }
  return cut(lines);
}

const lineChunk = new RegExp(`[^]{1,${maxLineLength}}`, "gu");

/** Cuts very long lines, between characters, so that a page of lines has a bounded size. */
function cut(lines: Line[]) {
  return lines.flatMap((line) =>
    line.text.length <= maxLineLength ? line : (line.text.match(lineChunk) ?? []).map((text) => ({ ...line, text })),
  );
}

const pageRows = 500;
const pageCharacters = 30_000;

/** Splits rows into pages that a browser draws at once, and gives the index at which each starts. */
export function pageStarts<T>(rows: T[], length: (row: T) => number) {
  const starts = [0];
  let start = 0;
  let characters = 0;
  rows.forEach((row, i) => {
    if (i - start >= pageRows || characters >= pageCharacters) {
      starts.push((start = i));
      characters = 0;
    }
    characters += length(row);
  });
  return starts;
}
