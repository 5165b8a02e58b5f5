// What the body view and the diff share.
import { useMutation } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, Download, EyeOff, FileLock } from "lucide-react";
import { useMemo, useState, type ReactNode } from "react";
import { useCaller } from "../app/session";
import { download } from "../ui/download";
import { Empty, Problem } from "../ui/states";
import { pageStarts } from "./lines";

interface AskFirstProps<T> {
  button: string;
  read: () => Promise<T>;
  children: (read: T) => ReactNode;
}

/** Reading a body is audited, so it happens once, and only when a person asks. */
export function AskFirst<T>({ button, read, children }: AskFirstProps<T>) {
  const { mayOperate } = useCaller();
  const { data, error, isPending, mutate } = useMutation({ mutationFn: read });
  if (!mayOperate) return <Empty title="Only operators can read bodies" icon={EyeOff} />;
  if (data) return children(data);
  return (
    <>
      {error && <Problem>{error.message}</Problem>}
      <div className="ask-first">
        <FileLock />
        <p className="muted">A body may hold personal data, so each read goes into the audit log.</p>
        <button className="button" disabled={isPending} onClick={() => mutate()}>
          {button}
        </button>
      </div>
    </>
  );
}

export function DownloadButton({ bytes, name, children }: { bytes: Uint8Array; name: string; children: string }) {
  return (
    <button className="button small" onClick={() => download(bytes.slice(), name)}>
      <Download /> {children}
    </button>
  );
}

interface PagedProps<T> {
  rows: T[];
  length: (row: T) => number;
  children: (rows: T[], start: number) => ReactNode;
}

/** Draws a long body one part at a time, so that a megabyte costs the browser no more than a page. */
export function Paged<T>({ rows, length, children }: PagedProps<T>) {
  const starts = useMemo(() => pageStarts(rows, length), [rows, length]);
  const [page, setPage] = useState(0);
  const go = (to: number) => setPage(Math.max(0, Math.min(starts.length - 1, Math.trunc(to))));
  const start = starts[page] ?? 0;
  return (
    <>
      {starts.length > 1 && (
        <div className="body-bar parts">
          <button className="icon-button" aria-label="Previous part" disabled={page === 0} onClick={() => go(page - 1)}>
            <ChevronLeft />
          </button>
          <label>
            Part <input type="number" value={page + 1} onChange={(e) => go(Number(e.target.value) - 1)} /> of{" "}
            {starts.length}
          </label>
          <button
            className="icon-button"
            aria-label="Next part"
            disabled={page === starts.length - 1}
            onClick={() => go(page + 1)}
          >
            <ChevronRight />
          </button>
        </div>
      )}
      {children(rows.slice(start, starts[page + 1]), start)}
    </>
  );
}

export const indent = (depth = 0) => ({ paddingLeft: `${depth * 2}ch` });
