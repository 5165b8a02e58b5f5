import { ShieldCheck } from "lucide-react";
import { param } from "../../api/filter";
import { useApi } from "../../api/queries";
import {
  ListQuarantineRequestSchema,
  QuarantineReason,
  QuarantineReasonSchema,
  QuarantineState,
  type Rejection,
} from "../../api/types";
import { useFilter } from "../../app/router";
import { number, sentence } from "../../text/format";
import { lookUp, quarantineReasons, quarantineStates, rejectionCauses } from "../../text/words";
import { Filters, SelectFilter, Tabs, TextFilter } from "../../ui/filters";
import { Card, Columns, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { NoRows, Pager, Table, useSourceColumn } from "../../ui/Table";
import { Id, Time } from "../../ui/values";
import { BulkButtons } from "./actions";

const tabs = [
  QuarantineState.UNSPECIFIED,
  QuarantineState.RELEASED,
  QuarantineState.DISMISSED,
  QuarantineState.ACCEPTED,
].map((state) => ({ value: param(QuarantineState, state), text: quarantineStates[state].name }));

const reasons = QuarantineReasonSchema.values
  .slice(1)
  .map(({ number }): [string, string] => [
    param(QuarantineReason, number),
    quarantineReasons[number as QuarantineReason].name,
  ]);

export function QuarantineScreen() {
  const request = useFilter(ListQuarantineRequestSchema);
  const query = useApi("listQuarantine", request);
  const status = useApi("getStatus", { source: request.source });
  const sourceColumn = useSourceColumn();
  const actionable = request.state <= QuarantineState.OPEN || request.state === QuarantineState.DISMISSED;
  const rejections = (
    <Card title="Rejections">
      <Loaded query={status}>{({ rejections }) => <Rejections rejections={rejections} />}</Loaded>
    </Card>
  );
  return (
    <Page title="Quarantine" about="Bodies with a valid signature that did not become events.">
      <Columns side={rejections}>
        <div className="card">
          <Tabs name="state" label="State" tabs={tabs} />
          <Filters
            actions={
              actionable &&
              !!query.data?.entries.length && <BulkButtons request={request} canRelease={query.data.canReleaseAll} />
            }
          >
            <SelectFilter name="reason" label="Reason" options={reasons} />
            <TextFilter name="license_id" label="License" />
            {request.eventId && <TextFilter name="event_id" label="Event" />}
          </Filters>
          <Loaded query={query}>
            {({ entries, nextPageToken }) => (
              <>
                <Table
                  rows={entries}
                  rowKey={(entry) => entry.id}
                  link={(entry) => `/quarantine/${entry.id}`}
                  columns={[
                    {
                      name: "Reason",
                      kind: "wide",
                      cell: (entry) => (
                        <>
                          {quarantineReasons[entry.reason].name}
                          <small className="clamp">{sentence(entry.detail)}</small>
                        </>
                      ),
                    },
                    { name: "Event", cell: (entry) => <Id>{entry.eventId}</Id> },
                    sourceColumn,
                    { name: "Last came", kind: "number", cell: (entry) => <Time at={entry.lastReceivedAt} /> },
                  ]}
                  empty={
                    <NoRows title="Nothing is in quarantine">
                      An authentic delivery that fails a check waits here for you.
                    </NoRows>
                  }
                />
                <Pager next={nextPageToken} />
              </>
            )}
          </Loaded>
        </div>
      </Columns>
    </Page>
  );
}

function Rejections({ rejections }: { rejections: Rejection[] }) {
  if (rejections.length === 0) {
    return (
      <Empty title="No delivery was rejected" icon={ShieldCheck}>
        Those without a valid signature are counted here. Their bodies are never stored.
      </Empty>
    );
  }
  return (
    <ul className="rejections">
      {rejections.map(({ endpoint, cause, count, lastAt, lastPath }) => {
        const { name, means } = lookUp(rejectionCauses, cause);
        return (
          <li key={`${endpoint}/${cause}`}>
            <h3>{name}</h3>
            <strong>{number(count)}</strong>
            <p className="muted">{means}</p>
            <p>
              <Id>{endpoint || lastPath}</Id>{" "}
              <span className="muted">
                · the latest <Time at={lastAt} />
              </span>
            </p>
          </li>
        );
      })}
    </ul>
  );
}
