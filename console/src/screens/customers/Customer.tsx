import { toJsonString } from "@bufbuild/protobuf";
import { call } from "../../api/client";
import { useApi } from "../../api/queries";
import { Access, CustomerExportSchema, type CustomerAccess, type License } from "../../api/types";
import { useLinks } from "../../app/links";
import { useParam } from "../../app/router";
import { plural } from "../../text/format";
import { accesses } from "../../text/words";
import { Action, ActionDialog } from "../../ui/Dialog";
import { download } from "../../ui/download";
import { Card, Page } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Badge, Id, useNow } from "../../ui/values";
import { orderLine } from "../licenses/mapping";
import { ReconcileButton } from "../licenses/reconcile";
import { TimelineCard } from "../licenses/Timeline";
import { explainAccess } from "../licenses/verdict";

export function CustomerScreen({ id }: { id: string }) {
  const query = useApi("getCustomer", { source: useParam("source"), customerId: id });
  const licenses = query.data?.licenses ?? [];
  const holders = new Set(licenses.flatMap(({ customer }) => [customer?.name, customer?.email]).filter(Boolean));
  const actions = query.data && licenses.length > 0 && (
    <>
      <Action opens={<Export customer={query.data} />}>Export</Action>
      <Action opens={<Erase customer={query.data} />}>Erase</Action>
    </>
  );
  return (
    <Page title={id} isId about={<bdi>{["Customer", ...holders].join(" · ")}</bdi>} actions={actions}>
      <Loaded query={query}>{(customer) => <CustomerRecord customer={customer} />}</Loaded>
    </Page>
  );
}

function explain({ access, lastKnownAccess, licenses }: CustomerAccess) {
  const alike = licenses.filter((license) => license.access === access).length;
  const some = `${alike} of ${plural(licenses.length, "license")}`;
  if (licenses.length === 0) return "No mapping names this customer. After an erasure, none does.";
  if (access === Access.GRANTED) return `It is granted by ${some}.`;
  if (access === Access.DENIED) return "None of their licenses grants it.";
  const before = accesses[lastKnownAccess].name.toLowerCase();
  return `The state of ${some} has to be fetched first. Their last known access is ${before}.`;
}

function CustomerRecord({ customer }: { customer: CustomerAccess }) {
  const { source, customerId, licenses } = customer;
  const { name, tone } = accesses[customer.access];
  const timeline = useApi("getCustomerTimeline", { source, customerId, pageToken: useParam("page_token") });
  return (
    <>
      <Notice tone={tone} title={`Access is ${name.toLowerCase()}`}>
        <p>{explain(customer)}</p>
      </Notice>
      {licenses.length > 0 && (
        <>
          <Licenses licenses={licenses} />
          <TimelineCard query={timeline} source={source} named />
        </>
      )}
    </>
  );
}

function Licenses({ licenses }: { licenses: License[] }) {
  const links = useLinks();
  const now = useNow();
  return (
    <Card title="Licenses">
      <Table
        rows={licenses}
        rowKey={(l) => l.licenseId}
        link={(l) => links.license(l.source, l.licenseId)}
        columns={[
          { name: "License", cell: (l) => <Id>{l.licenseId}</Id> },
          { name: "Access", cell: (l) => <Badge of={accesses[l.access]} /> },
          { name: "Why", kind: "wide", cell: (l) => explainAccess(l, now) },
          { name: "Product", cell: (l) => <Id>{l.productId}</Id> },
          { name: "Order", cell: (l) => <Id>{l.mapping && orderLine(l.mapping)}</Id> },
          {
            name: "Actions",
            kind: "buttons",
            cell: (l) => <ReconcileButton source={l.source} licenseId={l.licenseId} look="small" text="Reconcile" />,
          },
        ]}
      />
    </Card>
  );
}

function Export({ customer: { source, customerId } }: { customer: CustomerAccess }) {
  return (
    <ActionDialog
      title="Export this customer's data"
      confirm="Download"
      run={async (text) => {
        const all = await call("exportCustomer", { source, customerId, note: text("note") });
        const json = toJsonString(CustomerExportSchema, all, { useProtoFieldName: true, prettySpaces: 2 });
        download(json, `customer-${customerId}`);
        return `Exported ${plural(all.licenses.length, "license")} and ${plural(all.events.length, "event")}.`;
      }}
    >
      <p>
        One JSON file with their licenses, mappings, events and bodies, quarantine entries, work and operations. It
        includes your colleagues' notes, so read it before you pass it on.
      </p>
    </ActionDialog>
  );
}

function Erase({ customer: { source, customerId, licenses } }: { customer: CustomerAccess }) {
  return (
    <ActionDialog
      title="Erase this customer's data"
      confirm="Erase for good"
      note="required"
      danger
      run={async (text) => {
        const { licenseIds, bodies } = await call("eraseCustomer", { source, customerId, note: text("note") });
        return `Erased ${plural(licenseIds.length, "license")}, along with ${plural(bodies, "body", "bodies")}.`;
      }}
    >
      <p>
        For the {plural(licenses.length, "license")} of <Id>{customerId}</Id>, this removes the bodies, the customer's
        details, the mappings' customer and note, operation results and workers' texts. Their work must be done or
        cancelled first.
      </p>
      <p>
        <strong>It cannot be undone.</strong> A check by this customer ID is denied from then on. License IDs, hashes
        and copies in backups stay. Keep the person's name out of the note.
      </p>
    </ActionDialog>
  );
}
