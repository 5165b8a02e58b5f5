import { useMutation } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { call } from "../../api/client";
import { refreshAll } from "../../api/queries";
import type { ReconcileProgress, SourceStatus } from "../../api/types";
import { useCaller } from "../../app/session";
import { number, plural, sentence } from "../../text/format";
import { accesses } from "../../text/words";
import { Action, ActionDialog } from "../../ui/Dialog";
import { toast } from "../../ui/Toast";
import { Time } from "../../ui/values";

interface ReconcileProps {
  source: string;
  licenseId: string;
  look?: string;
  text?: string;
}

/** Asks nothing first: a fetch only brings our view closer to the vendor's. */
export function ReconcileButton({ source, licenseId, look = "", text = "Reconcile now" }: ReconcileProps) {
  const { maySupport } = useCaller();
  const { mutate, isPending } = useMutation({
    mutationFn: () => call("reconcile", { source, licenseId }),
    onSuccess: ({ status, access }) =>
      toast(`The vendor says ${status}. Access is ${accesses[access].name.toLowerCase()}.`),
    onError: (error) => toast(sentence(error.message), "bad"),
    onSettled: refreshAll,
  });
  if (!maySupport) return null;
  return (
    <button className={`button ${look}`} aria-disabled={isPending} onClick={() => isPending || mutate()}>
      <RefreshCw className={isPending ? "spin" : ""} /> {text}
    </button>
  );
}

export function ReconcileAllButton({ source, look }: { source: SourceStatus; look?: string }) {
  if (!source.hasApiKey) return null;
  const ask = (
    <ActionDialog
      title={`Reconcile everything in ${source.name}`}
      confirm={`Reconcile ${plural(source.licenses, "license")}`}
      run={(text) =>
        call("reconcileAll", { source: source.name, note: text("note") }).then(() => "Reconciling has started.")
      }
    >
      <p>
        Every license is fetched from the vendor again, within the rate limit and after the fetches that events need.
        Each change that is found reaches your workers, whether or not its webhook came.
      </p>
    </ActionDialog>
  );
  return (
    <Action look={look} opens={ask}>
      Reconcile everything
    </Action>
  );
}

const causes: Record<string, string> = {
  operator: "by an operator",
  outage: "after an outage",
  restore: "after a restore",
  clock: "after the clock was put back",
};

export function ReconcileBar({
  progress: { done, total, notFound, failed, cause, startedAt, finishedAt },
}: {
  progress: ReconcileProgress;
}) {
  return (
    <div className="reconciling">
      {!finishedAt && <progress aria-label="Licenses reconciled" value={Number(done)} max={Number(total)} />}
      <span>
        {number(done)} of {plural(total, "license")}
        {notFound > 0n && `, ${number(notFound)} not found`}
        {failed > 0n && `, ${number(failed)} given up on`} ·{" "}
        <span className="muted">
          {finishedAt ? "finished" : `started ${causes[cause] ?? ""}`} <Time at={finishedAt ?? startedAt} />
        </span>
      </span>
    </div>
  );
}
