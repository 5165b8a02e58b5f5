// Small pieces that show one value.
import { timestampMs, type Timestamp } from "@bufbuild/protobuf/wkt";
import { Check, Copy } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useLinks } from "../app/links";
import { Link } from "../app/router";
import { createStore } from "../app/store";
import { fullTime, relative, shortTime } from "../text/format";
import { reveal } from "../text/invisible";
import type { Tone } from "../text/words";
import { toast } from "./Toast";

export const None = ({ children = "–" }: { children?: ReactNode }) => <span className="muted">{children}</span>;

export function Badge({ of }: { of: { name: string; tone: Tone } }) {
  return <span className={`badge ${of.tone}`}>{of.name}</span>;
}

/** Text from outside, with a sign for each character that would not be seen. */
export function Revealed({ text, spaces }: { text: string; spaces?: boolean }) {
  return reveal(text, spaces).map((piece, i) =>
    piece.sign ? (
      <span key={i} className={`sign-${piece.sign}`}>
        {piece.text}
      </span>
    ) : (
      piece.text
    ),
  );
}

export function Id({ children: id }: { children: string | undefined }) {
  if (!id) return <None />;
  return (
    <bdi className="id" title={id}>
      <Revealed text={id} />
    </bdi>
  );
}

export function IdLink({
  kind,
  source,
  id,
}: {
  kind: "event" | "license" | "customer";
  source: string;
  id: string | undefined;
}) {
  const links = useLinks();
  if (!id) return <None />;
  return (
    <Link to={links[kind](source, id)}>
      <Id>{id}</Id>
    </Link>
  );
}

export function CopyButton({ text, what }: { text: string; what: string }) {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      setTimeout(() => setCopied(false), 1500);
    } catch {
      toast("The browser refused to copy. Select the text instead.", "bad");
    }
  };
  const name = copied ? "Copied" : `Copy ${what}`;
  return (
    <button type="button" className="icon-button" aria-label={name} title={name} onClick={() => void copy()}>
      {copied ? <Check /> : <Copy />}
    </button>
  );
}

export function Snippet({ text, what }: { text: string; what: string }) {
  return (
    <div className="snippet">
      <code>{text}</code>
      <CopyButton text={text} what={what} />
    </div>
  );
}

const clock = createStore(Date.now());
setInterval(() => clock.set(Date.now()), 2000);

export const useNow = clock.use;

/** A moment: how long ago by default, or the time on the browser's clock, or both. */
export function Time({
  at,
  as = "relative",
  none,
}: {
  at?: Timestamp;
  as?: "relative" | "clock" | "both";
  none?: string;
}) {
  const now = useNow();
  if (!at) return <None>{none}</None>;
  const ms = timestampMs(at);
  const iso = new Date(ms).toISOString();
  return (
    <time dateTime={iso} title={`${fullTime(ms)}\n${iso}`}>
      {as === "relative" ? relative(ms, now) : as === "clock" ? shortTime(ms) : fullTime(ms)}
      {as === "both" && <small>{relative(ms, now)}</small>}
    </time>
  );
}
