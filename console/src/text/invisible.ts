// Characters that a reader would miss or mistake: controls, format characters such as direction
// overrides, every space but the plain one, and the stand-in for bytes that are not UTF-8.
const hidden = String.raw`[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}\uFFFD\u2800]|[^\S ]`;
const hiddenOnly = new RegExp(`(${hidden})`, "u");
const hiddenOrSpaces = new RegExp(`(${hidden}| +)`, "u");

const whitespace: Record<string, string> = { "\t": "→", "\n": "↵" };

export interface Piece {
  text: string;
  /** Set if the text is a sign that stands for something unseen. */
  sign?: "space" | "code";
}

/** Cuts text into what can be shown as it is, and signs for what cannot. Plain spaces get signs on request. */
export function reveal(text: string, spaces = false): Piece[] {
  return text.split(spaces ? hiddenOrSpaces : hiddenOnly).flatMap((part, i): Piece[] => {
    if (i % 2 === 0) return part ? [{ text: part }] : [];
    const sign = part.startsWith(" ") ? "·".repeat(part.length) : whitespace[part];
    if (sign) return [{ text: sign, sign: "space" }];
    const code = (part.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
    return [{ text: `U+${code}`, sign: "code" }];
  });
}
