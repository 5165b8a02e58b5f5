import { useApi } from "../../api/queries";
import { ListMappingsRequestSchema } from "../../api/types";
import { useLinks } from "../../app/links";
import { useFilter } from "../../app/router";
import { useCaller } from "../../app/session";
import { Action } from "../../ui/Dialog";
import { Filters, TextFilter } from "../../ui/filters";
import { Page } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { NoRows, Pager, Table, useSourceColumn } from "../../ui/Table";
import { Id, IdLink, Time } from "../../ui/values";
import { MappingButtons, MappingDialog, orderLine } from "./mapping";

export function MappingsScreen() {
  const query = useApi("listMappings", useFilter(ListMappingsRequestSchema));
  const links = useLinks();
  const sourceColumn = useSourceColumn();
  const { maySupport } = useCaller();
  return (
    <Page
      title="Mappings"
      about="Your own order and customer for each license."
      actions={
        <Action look="primary" needs="maySupport" opens={<MappingDialog />}>
          Map a license
        </Action>
      }
    >
      <div className="card">
        <Filters>
          <TextFilter name="order_id" label="Order" />
          <TextFilter name="customer_id" label="Customer" />
        </Filters>
        <Loaded query={query}>
          {({ mappings, nextPageToken }) => (
            <>
              <Table
                rows={mappings}
                rowKey={(m) => `${m.source}/${m.licenseId}`}
                link={(m) => links.license(m.source, m.licenseId)}
                columns={[
                  { name: "License", cell: (m) => <Id>{m.licenseId}</Id> },
                  sourceColumn,
                  { name: "Order", cell: (m) => <Id>{orderLine(m)}</Id> },
                  { name: "Customer", cell: (m) => <IdLink kind="customer" source={m.source} id={m.customerId} /> },
                  maySupport && {
                    name: "Note",
                    kind: "wide",
                    cell: (m) => m.note && <span className="clamp">{m.note}</span>,
                  },
                  { name: "Changed", kind: "number", cell: (m) => <Time at={m.updatedAt} /> },
                  maySupport && { name: "Actions", kind: "buttons", cell: (m) => <MappingButtons mapping={m} /> },
                ]}
                empty={
                  <NoRows title="No mappings yet">
                    Your shop writes one when it sells a license. Work about a license waits for it.
                  </NoRows>
                }
              />
              <Pager next={nextPageToken} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}
