import { memo, useMemo, useState } from "react";
import { size } from "../text/format";
import { Revealed } from "../ui/values";
import { decode, isJson, jsonLines, jsonToken, plainLines, type Line } from "./lines";
import { DownloadButton, indent, Paged } from "./parts";

const lineLength = (line: Line) => line.text.length;

/** A body, formatted or as it came. Memoized, because the screen around it refreshes. */
export const Body = memo(function Body({ bytes, name }: { bytes: Uint8Array; name: string }) {
  const text = useMemo(() => decode(bytes), [bytes]);
  const json = useMemo(() => isJson(text), [text]);
  const [formatted, setFormatted] = useState(json);
  const lines = useMemo(() => (formatted ? jsonLines(text) : plainLines(text)), [text, formatted]);
  return (
    <>
      <div className="body-bar">
        {json && (
          <div className="segments">
            <button aria-pressed={formatted} onClick={() => setFormatted(true)}>
              Formatted
            </button>
            <button aria-pressed={!formatted} onClick={() => setFormatted(false)}>
              As received
            </button>
          </div>
        )}
        <p className="muted">
          {size(bytes.length)}
          {!json && " · not JSON, shown as received"}
          {text.includes("\uFFFD") && " · U+FFFD may stand for bytes that are not UTF-8"}
        </p>
        <DownloadButton bytes={bytes} name={name}>
          Download exact bytes
        </DownloadButton>
      </div>
      <Paged key={String(formatted)} rows={lines} length={lineLength}>
        {(page, start) => (
          <div className="code">
            {page.map((line, i) => (
              <div key={start + i} className="line" data-number={start + i + 1}>
                <code style={indent(line.depth)}>
                  {formatted ? <Coloured text={line.text} /> : <Revealed text={line.text} />}
                </code>
              </div>
            ))}
          </div>
        )}
      </Paged>
    </>
  );
});

function Coloured({ text }: { text: string }) {
  const tokens = text.match(jsonToken) ?? [];
  // A line has at most a key, a colon, a space, a value and marks. More is a piece of a long string.
  if (tokens.length > 6) return <Revealed text={text} />;
  const kind = (token: string, i: number) =>
    tokens[i + 1] === ":" ? "key" : token.startsWith('"') ? "string" : /^[-\w]/.test(token) ? "literal" : "mark";
  return tokens.map((token, i) => (
    <span key={i} className={`json-${kind(token, i)}`}>
      <Revealed text={token} />
    </span>
  ));
}
