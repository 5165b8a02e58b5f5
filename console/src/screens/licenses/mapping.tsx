import { call } from "../../api/client";
import { useApi } from "../../api/queries";
import type { Mapping } from "../../api/types";
import { Action, ActionDialog } from "../../ui/Dialog";
import { Field, SelectField, SourceField, TextArea } from "../../ui/form";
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
          expectedUpdatedAt: existing?.updatedAt,
          leaveOperations: text("operations") === leave,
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
      <TextArea name="note" label="Note" defaultValue={existing?.note} />
      {existing && <OperationsChoice mapping={existing} />}
    </ActionDialog>
  );
}

const leave = "leave";

/** Shows the effects of a mapping's order line, and asks whether they go with the license. */
function OperationsChoice({ mapping }: { mapping: Mapping }) {
  const { source, licenseId } = mapping;
  const operations = useApi("listOperations", { source, licenseId }).data?.operations.filter(
    (op) => op.orderId && orderLine(op) === orderLine(mapping),
  );
  if (!operations?.length) return null;
  return (
    <>
      <p>
        On record for order <Id>{orderLine(mapping)}</Id>:{" "}
        <Id>{operations.map((op) => `${op.effect} ${op.reference}`.trim()).join(", ")}</Id>.
      </p>
      <SelectField
        label="If the license leaves that order line"
        name="operations"
        required
        options={[
          ["", "Choose one"],
          ["follow", "They still count for it, and are not repeated"],
          [leave, "The mapping was a mistake: they are still to be done for it"],
        ]}
      />
    </>
  );
}

export function MappingButtons({ mapping }: { mapping: Mapping }) {
  const { source, licenseId } = mapping;
  const remove = (
    <ActionDialog
      title="Remove the mapping"
      confirm="Remove mapping"
      danger
      run={(text) =>
        call("deleteMapping", {
          source,
          licenseId,
          expectedUpdatedAt: mapping.updatedAt,
          note: text("note"),
          leaveOperations: text("operations") === leave,
        }).then(() => "Mapping removed.")
      }
    >
      <p>
        Workers that have <Id>{licenseId}</Id> hear that it has no owner. Its events wait until it is mapped again.
      </p>
      <OperationsChoice mapping={mapping} />
    </ActionDialog>
  );
  return (
    <>
      <Action look="small quiet" needs="maySupport" opens={<MappingDialog existing={mapping} />}>
        Change
      </Action>
      <Action look="small quiet" needs="maySupport" opens={remove}>
        Remove
      </Action>
    </>
  );
}
