import { param } from "../../api/filter";
import { useApi } from "../../api/queries";
import { ListWorkItemsRequestSchema, WorkState } from "../../api/types";
import { useFilter } from "../../app/router";
import { sum } from "../../text/format";
import { workStates } from "../../text/words";
import { Filters, SelectFilter, Tabs, TextFilter } from "../../ui/filters";
import { Page } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { NoRows, Pager } from "../../ui/Table";
import { BulkButtons } from "./actions";
import { Destinations, Queues, states } from "./Queues";
import { WorkTable } from "./WorkTable";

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
      <Destinations queues={queues} />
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
