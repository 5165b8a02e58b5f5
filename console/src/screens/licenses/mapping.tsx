import { call } from "../../api/client";
import type { Mapping } from "../../api/types";
import { Action, ActionDialog } from "../../ui/Dialog";
import { Field, SourceField } from "../../ui/form";
import { Id } from "../../ui/values";

export const orderLine = ({ orderId, lineId }: { orderId: string; lineId: string }) =>
  lineId ? `${orderId} / ${lineId}` : orderId;

/** Maps the given license, or one that is typed in, or changes the mapping that `existing` holds. */
export function MappingDialog({
  license,
  existing,
}: {
  license?: { source: string; licenseId: string };
  existing?: Mapping;
}) {
  const known = existing ?? license;
  return (
    <ActionDialog
      title={existing ? "Change the mapping" : "Map a license"}
      confirm={existing ? "Replace mapping" : "Save mapping"}
      note="none"
      run={async (text) => {
        await call("putMapping", {
          source: known?.source ?? text("source"),
          licenseId: known?.licenseId ?? text("license"),
          orderId: text("order"),
          lineId: text("line"),
          customerId: text("customer"),
          note: text("note"),
          replace: !!existing,
        });
        return "Mapping saved.";
      }}
    >
      <p>
        Say whose {known ? <Id>{known.licenseId}</Id> : "it"} is in your own records: an order, a customer, or just a
        note for a license made by hand.
      </p>
      {!known && <SourceField />}
      {!known && <Field name="license" label="License" required />}
      <div className="pair">
        <Field name="order" label="Order" defaultValue={existing?.orderId} />
        <Field name="line" label="Line" defaultValue={existing?.lineId} />
      </div>
      <Field name="customer" label="Customer" defaultValue={existing?.customerId} />
      <Field name="note" label="Note" defaultValue={existing?.note} />
    </ActionDialog>
  );
}

export function MappingButtons({ mapping }: { mapping: Mapping }) {
  const { source, licenseId } = mapping;
  const remove = (
    <ActionDialog
      title="Remove the mapping"
      confirm="Remove mapping"
      danger
      run={(text) => call("deleteMapping", { source, licenseId, note: text("note") }).then(() => "Mapping removed.")}
    >
      <p>
        Work for <Id>{licenseId}</Id> will wait until it is mapped again.
      </p>
    </ActionDialog>
  );
  return (
    <>
      <Action look="small quiet" opens={<MappingDialog existing={mapping} />}>
        Change
      </Action>
      <Action look="small quiet" opens={remove}>
        Remove
      </Action>
    </>
  );
}
