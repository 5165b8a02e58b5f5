import { useApi } from "../../api/queries";
import { ListAuditRequestSchema, type AuditEntry } from "../../api/types";
import { Link, useAddress, useFilter, withParams } from "../../app/router";
import { Filters, TextFilter } from "../../ui/filters";
import { Page } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { NoRows, Pager, Table, useSourceColumn } from "../../ui/Table";
import { Id, None, Time } from "../../ui/values";

export function AuditScreen() {
  const query = useApi("listAudit", useFilter(ListAuditRequestSchema));
  const address = useAddress();
  const sourceColumn = useSourceColumn();
  const narrowing = (field: "actor" | "action" | "target") => (entry: AuditEntry) =>
    entry[field] ? (
      <Link className="plain-link" to={withParams(address, { [field]: entry[field] })}>
        <Id>{entry[field]}</Id>
      </Link>
    ) : (
      <None />
    );
  const said = ({ note, detail }: AuditEntry) =>
    (note || detail) && (
      <>
        <bdi>{note}</bdi>
        {detail && <small>{detail}</small>}
      </>
    );
  return (
    <Page title="Audit log" about="Every action by a person, and every read of a body.">
      <div className="card">
        <Filters>
          <TextFilter name="actor" label="Who" />
          <TextFilter name="action" label="Action" />
          <TextFilter name="target" label="Target" />
        </Filters>
        <Loaded query={query}>
          {({ entries, nextPageToken }) => (
            <>
              <Table
                rows={entries}
                rowKey={(entry) => entry.id}
                columns={[
                  { name: "When", cell: (entry) => <Time at={entry.at} as="clock" /> },
                  { name: "Who", cell: narrowing("actor") },
                  { name: "Action", cell: narrowing("action") },
                  { name: "Target", cell: narrowing("target") },
                  sourceColumn,
                  { name: "Note", kind: "wide", cell: said },
                ]}
                empty={
                  <NoRows title="Nothing was done yet">
                    Retries, releases, resolutions and the like are listed here, with their notes.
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
