import { create } from "@bufbuild/protobuf";
import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { BulkResultSchema, type BulkResult } from "../api/types";
import { number, plural } from "../text/format";
import { ActionDialog, Dialog, dialog } from "./Dialog";
import { Problem } from "./states";
import { Id } from "./values";

interface BulkProps {
  verb: [now: string, past: string];
  noun: [one: string, many: string];
  effect: string;
  /** The filter in words. Empty values are left out. */
  scope: Record<string, string>;
  danger?: boolean;
  /** It does something even if nothing matches. */
  always?: boolean;
  title?: string;
  send: (request: { dryRun?: boolean; note?: string; resumeToken?: string }) => Promise<BulkResult>;
}

/** An action on everything that a filter matches, on all pages. It counts first, and needs a note. */
export function BulkDialog({ verb: [verb, past], noun, effect, scope, danger, always, title, send }: BulkProps) {
  // What the parts so far came to. After a failure, pressing again goes on from there.
  const [sofar, setSofar] = useState(() => create(BulkResultSchema));
  const { mutate: count, data, error } = useMutation({ mutationFn: () => send({ dryRun: true }) });
  useEffect(() => count(), [count]);
  const things = data && plural(data.matched, ...noun);
  return (
    <ActionDialog
      title={title ?? `${verb} all matching ${noun[1]}`}
      confirm={things ? `${verb} ${things}` : verb}
      note="required"
      danger={danger}
      disabled={!data || (!data.matched && !always)}
      run={async (text) => {
        let total = sofar;
        do {
          total = add(total, await send({ note: text("note"), resumeToken: total.resumeToken }));
          setSofar(total);
        } while (total.resumeToken);
        const { changed, skipped } = total;
        const said = `${past} ${plural(changed, ...noun)}`;
        if (Object.keys(skipped).length === 0) return `${said}.`;
        dialog.set(<Skipped title={said} skipped={skipped} />);
        return undefined;
      }}
    >
      <div className="bulk">
        <p aria-live="polite">
          <strong>{things ?? (error ? "No count" : "Counting…")}</strong> on all pages
        </p>
        <ul>
          {Object.entries(scope).map(
            ([name, value]) =>
              value && (
                <li key={name}>
                  <span className="muted">{name}</span> <Id>{value}</Id>
                </li>
              ),
          )}
        </ul>
      </div>
      {error && <Problem>{error.message}</Problem>}
      <p>{effect}</p>
      {data?.warning && (
        <p>
          <strong>{data.warning}</strong>
        </p>
      )}
      {sofar.resumeToken && (
        <progress aria-label="Progress" value={Number(sofar.matched)} max={Number(data?.matched)} />
      )}
    </ActionDialog>
  );
}

function add(total: BulkResult, part: BulkResult): BulkResult {
  const skipped = { ...total.skipped };
  for (const [reason, count] of Object.entries(part.skipped)) skipped[reason] = (skipped[reason] ?? 0n) + count;
  return { ...part, matched: total.matched + part.matched, changed: total.changed + part.changed, skipped };
}

function Skipped({ title, skipped }: { title: string; skipped: BulkResult["skipped"] }) {
  return (
    <Dialog title={title}>
      <div className="form">
        <p>These were left as they were:</p>
        <ul>
          {Object.entries(skipped).map(([reason, count]) => (
            <li key={reason}>
              <strong>{number(count)}</strong> · {reason}
            </li>
          ))}
        </ul>
      </div>
    </Dialog>
  );
}
