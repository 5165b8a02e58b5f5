import { param } from "../../api/filter";
import { useApi } from "../../api/queries";
import { ListWorkItemsRequestSchema, WorkState, type Queue } from "../../api/types";
import { href, Link, useFilter } from "../../app/router";
import { number, sum } from "../../text/format";
import { workStates } from "../../text/words";
import { Filters, SelectFilter, Tabs, TextFilter } from "../../ui/filters";
import { Page } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { NoRows, Pager, Table, type Column } from "../../ui/Table";
import { Badge, Id, None, Time } from "../../ui/values";
import { BulkButtons, PauseButton } from "./actions";
import { WorkTable } from "./WorkTable";

const states = [
  [WorkState.WAITING, "waiting"],
  [WorkState.READY, "ready"],
  [WorkState.LEASED, "leased"],
  [WorkState.DEAD, "dead"],
  [WorkState.DONE, "done"],
  [WorkState.CANCELLED, "cancelled"],
] as const;

export function WorkScreen() {
  const request = useFilter(ListWorkItemsRequestSchema);
  const query = useApi("listWorkItems", request);
  const status = useApi("getStatus", { source: request.source });
  const queues = status.data?.queues ?? [];
  // Counts are kept by queue, so there are none for one license or event.
  const counted =
    request.licenseId || request.eventId ? [] : queues.filter((q) => !request.queue || q.name === request.queue);
  const tabs = states.map(([state, field]) => ({
    value: param(WorkState, state),
    text: workStates[state].name,
    count: sum(counted, (queue) => queue[field]),
  }));
  return (
    <Page title="Work" about="One item for each event and queue, and what it waits for.">
      <section className="card" aria-label="Queues">
        <Loaded query={status} rows={2}>
          {() => <Queues queues={queues} source={request.source} />}
        </Loaded>
      </section>
      <section className="card" aria-label="Items">
        <Tabs name="state" label="State" tabs={[{ value: "", text: "All" }, ...tabs]} />
        <Filters actions={!!query.data?.items.length && <BulkButtons request={request} list={query.data} />}>
          <SelectFilter name="queue" label="Queue" options={queues.map(({ name }) => [name, name])} />
          <TextFilter name="license_id" label="License" />
          <TextFilter name="event_id" label="Event" />
        </Filters>
        <Loaded query={query}>
          {({ items, nextPageToken }) => (
            <>
              <WorkTable
                items={items}
                empty={
                  <NoRows title="No work yet">Each event makes an item in every queue that takes its type.</NoRows>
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

function Queues({ queues, source }: { queues: Queue[]; source: string }) {
  const counts = states.slice(0, 4).map(([state, field]): Column<Queue> => ({
    name: workStates[state].name,
    kind: "number",
    cell: (queue) =>
      queue[field] ? (
        <Link
          className={field === "dead" ? "alarm" : ""}
          to={href("/work", { source, queue: queue.name, state: field })}
        >
          {number(queue[field])}
        </Link>
      ) : (
        <None>0</None>
      ),
  }));
  return (
    <Table
      rows={queues}
      rowKey={(queue) => queue.name}
      link={(queue) => href("/work", { source, queue: queue.name })}
      columns={[
        {
          name: "Queue",
          cell: (queue) => (
            <>
              {queue.name} {queue.paused && <Badge of={{ name: "Paused", tone: "warn" }} />}
            </>
          ),
        },
        {
          name: "Takes",
          kind: "wide",
          cell: (queue) =>
            queue.events.length > 0 ? <Id>{queue.events.join(", ")}</Id> : <None>No longer configured</None>,
        },
        ...counts,
        { name: "Oldest ready", kind: "number", cell: (queue) => <Time at={queue.oldestReadyAt} /> },
        { name: "Worker seen", kind: "number", cell: (queue) => <Time at={queue.lastLeaseAt} none="Never" /> },
        { name: "Actions", kind: "buttons", cell: (queue) => <PauseButton queue={queue} /> },
      ]}
    />
  );
}
