import { timestampMs } from "@bufbuild/protobuf/wkt";
import { useApi } from "../../api/queries";
import { WorkState, type Attempt, type WorkItem } from "../../api/types";
import { href, Link } from "../../app/router";
import { sentence, span } from "../../text/format";
import { attemptOutcomes, lookUp, waitReasons, workStates } from "../../text/words";
import { Card, Columns, Facts, Page, Step } from "../../ui/Page";
import { Empty, Loaded, Notice } from "../../ui/states";
import { Id, IdLink, None, Time } from "../../ui/values";
import { CancelButton, Remedy } from "./actions";
import { useHeldReason } from "./held";

export function WorkItemScreen({ id }: { id: bigint }) {
  const query = useApi("getWorkItem", { id });
  return (
    <Page
      title="Work item"
      recordId={id}
      back={["Work", "/work"]}
      actions={query.data && <CancelButton item={query.data} />}
    >
      <Loaded query={query}>{(item) => <ItemRecord item={item} />}</Loaded>
    </Page>
  );
}

function ItemRecord({ item }: { item: WorkItem }) {
  const { name, tone, means } = workStates[item.state];
  const held = useHeldReason(item);
  const waiting = item.state === WorkState.WAITING;
  const facts = (
    <Card title="Item">
      <Facts
        of={{
          Queue: <Link to={href("/work", { queue: item.queue })}>{item.queue}</Link>,
          Type: <Id>{item.event?.type}</Id>,
          Event: item.event?.eventId ? (
            <IdLink kind="event" source={item.source} id={item.event.eventId} />
          ) : (
            <None>None: a fetch found the change</None>
          ),
          License: <IdLink kind="license" source={item.source} id={item.event?.licenseId} />,
          Source: item.source,
          // A retry starts the count again, and an outage of a destination adds nothing to it.
          "Attempts counted": item.attemptCount.toString(),
          Made: <Time at={item.createdAt} as="both" />,
          [waiting ? "Next attempt" : "Lease ends"]: item.dueAt && <Time at={item.dueAt} as="both" />,
          Finished: item.finishedAt && <Time at={item.finishedAt} as="both" />,
        }}
      />
    </Card>
  );
  return (
    <>
      <Notice
        tone={tone}
        title={waiting ? waitReasons[item.waitReason] : name}
        actions={<Remedy item={item} look="primary" />}
      >
        <p>{sentence(item.waitDetail || held || means)}</p>
      </Notice>
      <Columns side={facts}>
        <Card title="Attempts">
          {item.attempts.length === 0 ? (
            <Empty title="No worker has leased it" />
          ) : (
            <ol className="steps">
              {item.attempts.map((attempt, i) => <AttemptStep key={i} attempt={attempt} />).reverse()}
            </ol>
          )}
        </Card>
      </Columns>
    </>
  );
}

function AttemptStep({ attempt: { outcome, worker, startedAt, endedAt, error, note } }: { attempt: Attempt }) {
  const { name, tone } = lookUp(attemptOutcomes, outcome);
  const head = (
    <>
      <strong>{name}</strong>
      <None>
        by <bdi>{worker}</bdi>
        {startedAt && endedAt && `, after ${span(timestampMs(endedAt) - timestampMs(startedAt))}`}
      </None>
    </>
  );
  return (
    <Step tone={tone} head={head} when={<Time at={startedAt} as="clock" />}>
      {(error || note) && <pre>{error || note}</pre>}
    </Step>
  );
}
