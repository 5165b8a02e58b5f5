import { useApi } from "../../api/queries";
import { ListEventsRequestSchema } from "../../api/types";
import { useLinks, useSources } from "../../app/links";
import { Link, useFilter } from "../../app/router";
import { number, size } from "../../text/format";
import { Filters, SelectFilter, TextFilter, TimeFilter } from "../../ui/filters";
import { Page } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { NoRows, Pager, Table, useSourceColumn } from "../../ui/Table";
import { Id, IdLink, Time } from "../../ui/values";
import { ReplayAllButton } from "./ReplayAll";

export function InboxScreen() {
  const request = useFilter(ListEventsRequestSchema);
  const query = useApi("listEvents", request);
  const links = useLinks();
  const sourceColumn = useSourceColumn();
  const types = [...new Set(useSources().sources.flatMap((source) => Object.keys(source.eventTypes)))].sort();
  return (
    <Page title="Inbox" about="Every event that was accepted, newest first.">
      <div className="card">
        <Filters actions={!!query.data?.events.length && <ReplayAllButton request={request} />}>
          <SelectFilter name="type" label="Type" options={types.map((type) => [type, type])} />
          <TextFilter name="license_id" label="License" />
          <TimeFilter name="since" label="From" />
          <TimeFilter name="until" label="Before" />
        </Filters>
        <Loaded query={query}>
          {({ events, nextPageToken }) => (
            <>
              <Table
                rows={events}
                rowKey={(event) => `${event.source}/${event.eventId}`}
                link={(event) => links.event(event.source, event.eventId)}
                columns={[
                  { name: "Event", cell: (event) => <Id>{event.eventId}</Id> },
                  { name: "Type", cell: (event) => <Id>{event.type}</Id> },
                  {
                    name: "License",
                    cell: (event) => <IdLink kind="license" source={event.source} id={event.licenseId} />,
                  },
                  sourceColumn,
                  { name: "Receipts", kind: "number", cell: (event) => number(event.receiptCount) },
                  { name: "Size", kind: "number", cell: (event) => size(event.bodySize) },
                  { name: "Received", kind: "number", cell: (event) => <Time at={event.receivedAt} as="clock" /> },
                ]}
                empty={
                  <NoRows title="No events yet">
                    The <Link to="/">overview</Link> shows how to send the first one.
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
