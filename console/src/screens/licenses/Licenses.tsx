import { useApi } from "../../api/queries";
import { ListLicensesRequestSchema, type License } from "../../api/types";
import { useLinks, useSources } from "../../app/links";
import { useFilter } from "../../app/router";
import { useCaller } from "../../app/session";
import { sum } from "../../text/format";
import { accesses } from "../../text/words";
import { Action } from "../../ui/Dialog";
import { SourceFilter, Tabs } from "../../ui/filters";
import { Page } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/states";
import { NoRows, Pager, Table, useSourceColumn } from "../../ui/Table";
import { Badge, Id, None, Time } from "../../ui/values";
import { MappingDialog } from "./mapping";
import { ReconcileAllButton, ReconcileBar } from "./reconcile";

export function LicensesScreen() {
  const request = useFilter(ListLicensesRequestSchema);
  const query = useApi("listLicenses", request);
  const sources = useSources().sources.filter((source) => !request.source || source.name === request.source);
  const tabs = [
    { value: "", text: "All", count: sum(sources, (source) => source.licenses) },
    { value: "unmapped", text: "Unmapped", count: sum(sources, (source) => source.unmappedLicenses) },
    { value: "stale", text: "Stale" },
    { value: "failing", text: "Fetch failing", count: sum(sources, (source) => source.failingLicenses) },
    { value: "missing", text: "Unknown to the vendor", count: sum(sources, (source) => source.missingLicenses) },
  ];
  const actions = (
    <>
      <SourceFilter />
      {sources.length === 1 && sources[0] && <ReconcileAllButton source={sources[0]} />}
    </>
  );
  return (
    <Page title="Licenses" about="Our view of each license, as last fetched from the vendor." actions={actions}>
      {sources.map(
        ({ name, reconcile }) =>
          reconcile &&
          !reconcile.finishedAt && (
            <Notice key={name} tone="info" title={`Reconciling everything in ${name}`}>
              <ReconcileBar progress={reconcile} />
            </Notice>
          ),
      )}
      <div className="card">
        <Tabs name="condition" label="Condition" tabs={tabs} />
        <Loaded query={query}>
          {({ licenses, nextPageToken }) => (
            <>
              <LicenseTable licenses={licenses} />
              <Pager next={nextPageToken} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

function LicenseTable({ licenses }: { licenses: License[] }) {
  const links = useLinks();
  const sourceColumn = useSourceColumn();
  const { maySupport } = useCaller();
  const status = (l: License) => (
    <>
      {l.status || <None>Not fetched</None>}
      {l.lastError && <small className="clamp">{l.lastError}</small>}
    </>
  );
  const map = (l: License) =>
    !l.mapped && (
      <Action look="small" opens={<MappingDialog license={l} />}>
        Map license
      </Action>
    );
  return (
    <Table
      rows={licenses}
      rowKey={(l) => `${l.source}/${l.licenseId}`}
      link={(l) => links.license(l.source, l.licenseId)}
      columns={[
        { name: "License", cell: (l) => <Id>{l.licenseId}</Id> },
        sourceColumn,
        { name: "Access", cell: (l) => <Badge of={accesses[l.access]} /> },
        { name: "Status", kind: "wide", cell: status },
        { name: "Plan", cell: (l) => l.plan || <None /> },
        maySupport && { name: "Customer", cell: (l) => l.customer?.email || <None /> },
        { name: "Fetched", kind: "number", cell: (l) => <Time at={l.fetchedAt} none="Never" /> },
        { name: "Actions", kind: "buttons", cell: map },
      ]}
      empty={<NoRows title="No licenses yet">A license appears here with its first event or mapping.</NoRows>}
    />
  );
}
