import type { ReactNode } from "react";
import { param } from "../../api/filter";
import { useApi } from "../../api/queries";
import { ListOperationsRequestSchema, OperationState as State, type Operation } from "../../api/types";
import { Link, useAddress, useFilter, withParams } from "../../app/router";
import { operationStates } from "../../text/words";
import { Action } from "../../ui/Dialog";
import { Filters, Tabs, TextFilter } from "../../ui/filters";
import { Card, Page } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { NoRows, Pager, Table, useSourceColumn } from "../../ui/Table";
import { Badge, Id, IdLink, None, Time } from "../../ui/values";
import { orderLine } from "../licenses/mapping";
import { RecordDialog, ResolveButton } from "./actions";

const tabs = [State.UNSPECIFIED, State.UNCERTAIN, State.HELD, State.SUCCEEDED, State.NOT_PERFORMED, State.REOPENED].map(
  (state) => ({
    value: param(State, state),
    text: operationStates[state].name,
  }),
);

export function OperationsScreen() {
  const request = useFilter(ListOperationsRequestSchema);
  const address = useAddress();
  const query = useApi("listOperations", request);
  const onTop = !request.state && !request.pageToken;
  const uncertain = useApi(
    "listOperations",
    { ...request, state: State.UNCERTAIN, pageSize: 10 },
    { enabled: onTop },
  ).data;
  return (
    <Page
      title="Operations"
      about="Business effects that must run once, such as a purchase email."
      actions={<Action opens={<RecordDialog />}>Record an effect</Action>}
    >
      {!!uncertain?.operations.length && (
        <Card
          title="Uncertain: did these happen?"
          actions={
            uncertain.nextPageToken && <Link to={withParams(address, { state: "uncertain" })}>See all uncertain</Link>
          }
        >
          <OperationTable operations={uncertain.operations} />
        </Card>
      )}
      <section className="card" aria-label="All operations">
        <Tabs name="state" label="State" tabs={tabs} />
        <Filters>
          <TextFilter name="effect" label="Effect" />
          <TextFilter name="license_id" label="License" />
          <TextFilter name="order_id" label="Order" />
        </Filters>
        <Loaded query={query}>
          {({ operations, nextPageToken }) => (
            <>
              <OperationTable
                operations={operations}
                empty={
                  <NoRows title="No operations yet">
                    A worker begins one before each effect that must not be repeated.
                  </NoRows>
                }
              />
              <Pager next={nextPageToken} />
            </>
          )}
        </Loaded>
      </section>
    </Page>
  );
}

function OperationTable({ operations, empty }: { operations: Operation[]; empty?: ReactNode }) {
  const sourceColumn = useSourceColumn();
  return (
    <Table
      rows={operations}
      rowKey={(op) => op.id}
      link={(op) => `/operations/${op.id}`}
      empty={empty}
      columns={[
        { name: "Effect", cell: (op) => <Id>{op.effect}</Id> },
        { name: "State", cell: (op) => <Badge of={operationStates[op.state]} /> },
        { name: "Reference", cell: (op) => (op.reference ? <Id>{op.reference}</Id> : <None>Once</None>) },
        { name: "Order", cell: (op) => <Id>{orderLine(op)}</Id> },
        { name: "License", cell: (op) => <IdLink kind="license" source={op.source} id={op.licenseId} /> },
        sourceColumn,
        { name: "Changed", kind: "number", cell: (op) => <Time at={op.updatedAt} /> },
        { name: "Actions", kind: "buttons", cell: (op) => <ResolveButton operation={op} look="small" /> },
      ]}
    />
  );
}
