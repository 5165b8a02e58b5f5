import { useState } from "react";
import { call, hasStatus } from "../../api/client";
import { Outcome, type Operation } from "../../api/types";
import { Action, ActionDialog } from "../../ui/Dialog";
import { Choices, Field, SourceField } from "../../ui/form";
import { Facts } from "../../ui/Page";
import { Id } from "../../ui/values";
import { orderLine } from "../licenses/mapping";

const outcomes = [
  { value: Outcome.SUCCEEDED, name: "Done", means: "It happened. Workers go on without repeating it." },
  { value: Outcome.NOT_PERFORMED, name: "Not done", means: "It certainly did not happen. A worker may perform it." },
];

export function ResolveButton({ operation, look }: { operation: Operation; look: string }) {
  if (!operation.canResolve) return null;
  return (
    <Action look={look} opens={<Resolve operation={operation} />}>
      Resolve
    </Action>
  );
}

function Resolve({ operation }: { operation: Operation }) {
  // Nothing is chosen at first: either mistake repeats or loses an effect.
  const [outcome, setOutcome] = useState<Outcome>();
  const [doubted, setDoubted] = useState<string>();
  const { id, source, licenseId } = operation;
  const done = outcome === Outcome.SUCCEEDED;
  return (
    <ActionDialog
      title="Resolve this operation"
      confirm="Resolve"
      note="required"
      run={async (text) => {
        const typed = text("license");
        if (typed && typed !== doubted) {
          await call("reconcile", { source, licenseId: typed }).catch((error: Error) => {
            setDoubted(typed);
            const doubt = hasStatus(error, 404)
              ? "The vendor does not know that license"
              : `That license could not be checked (${error.message})`;
            throw new Error(`${doubt}. Look for a typing mistake, or press Resolve again to use it all the same.`);
          });
        }
        await call("resolveOperation", {
          id,
          outcome,
          note: text("note"),
          result: text("result"),
          licenseId: text("license"),
        });
        return `Resolved as ${done ? "done" : "not done"}.`;
      }}
    >
      <Facts
        of={{
          Effect: <Id>{operation.effect}</Id>,
          Reference: operation.reference && <Id>{operation.reference}</Id>,
          Order: operation.orderId && <Id>{orderLine(operation)}</Id>,
          License: licenseId && <Id>{licenseId}</Id>,
        }}
      />
      <Choices label="Did it happen?" options={outcomes} value={outcome} onChange={setOutcome} />
      {done && (
        <Field name="result" label="Result (optional)" hint="What later callers are told, such as a message ID." />
      )}
      {done && !licenseId && (
        <Field name="license" label="License it created (optional)" hint="It is mapped to this order and line." />
      )}
    </ActionDialog>
  );
}

/** Undoes what a mistaken mapping did to the ledger. */
export function DetachButton({ operation, licenseId }: { operation: Operation; licenseId: string }) {
  const ask = (
    <ActionDialog
      title="Detach this operation"
      confirm="Detach"
      note="required"
      danger
      run={(text) =>
        call("detachOperation", { id: operation.id, licenseId, note: text("note") }).then(() => "Operation detached.")
      }
    >
      <p>
        <Id>{operation.effect}</Id> was for order <Id>{orderLine(operation)}</Id>, and counts for <Id>{licenseId}</Id>{" "}
        because it was once mapped there. If that was a mistake, detach it: a worker may then perform it for this
        license.
      </p>
    </ActionDialog>
  );
  return (
    <Action look="small quiet" opens={ask}>
      Detach
    </Action>
  );
}

export function RecordDialog() {
  return (
    <ActionDialog
      title="Record an effect"
      confirm="Record as done"
      note="required"
      run={async (text) => {
        await call("recordOperation", {
          source: text("source"),
          effect: text("effect"),
          reference: text("reference"),
          once: !text("reference"),
          licenseId: text("license"),
          orderId: text("order"),
          lineId: text("line"),
          note: text("note"),
        });
        return "Recorded as done.";
      }}
    >
      <p>
        For an effect that happened without licensehook knowing, as in the gap after a restore. Workers will not repeat
        it.
      </p>
      <SourceField />
      <div className="pair">
        <Field name="effect" label="Effect" hint="As your workers name it." required />
        <Field name="reference" label="Reference" hint="Empty if it happens only once." />
      </div>
      <Field name="license" label="License" hint="Or, for an effect without a license, the order and line." />
      <div className="pair">
        <Field name="order" label="Order" />
        <Field name="line" label="Line" />
      </div>
    </ActionDialog>
  );
}
