import { FileX } from "lucide-react";
import { call } from "../../api/client";
import { useApi, useStatus } from "../../api/queries";
import type { Event } from "../../api/types";
import { useLinks } from "../../app/links";
import { Link, useParam } from "../../app/router";
import { Body } from "../../body/Body";
import { EraseButton } from "../../body/EraseButton";
import { AskFirst } from "../../body/parts";
import { number, plural } from "../../text/format";
import { Action, ActionDialog } from "../../ui/Dialog";
import { SelectField } from "../../ui/form";
import { Card, Columns, Facts, Page, Step } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { Id, IdLink, None, Time } from "../../ui/values";
import { OpenEntries } from "../quarantine/OpenEntries";
import { WorkTable } from "../work/WorkTable";

export function EventScreen({ id }: { id: string }) {
  const query = useApi("getEvent", { source: useParam("source"), eventId: id });
  const replay = query.data && !query.data.bodyPurged && <Action opens={<Replay event={query.data} />}>Replay</Action>;
  return (
    <Page title={id} isId back={["Inbox", "/inbox"]} actions={replay}>
      <Loaded query={query}>{(event) => <EventRecord key={event.source} event={event} />}</Loaded>
    </Page>
  );
}

function EventRecord({ event }: { event: Event }) {
  const { source, eventId } = event;
  const work = useApi("listWorkItems", { source, eventId });
  const links = useLinks();
  const side = (
    <>
      <Card title="Event">
        <Facts
          of={{
            Type: <Id>{event.type}</Id>,
            License: <IdLink kind="license" source={source} id={event.licenseId} />,
            Source: source,
            Received: <Time at={event.receivedAt} as="both" />,
            Size: plural(event.bodySize, "byte"),
            "SHA-256": <Id>{event.bodySha256}</Id>,
          }}
        />
      </Card>
      <Receipts event={event} />
    </>
  );
  return (
    <>
      <OpenEntries source={source} eventId={eventId} />
      <Columns side={side}>
        <Card
          title="Work"
          actions={
            work.data?.nextPageToken && <Link to={links.list("/work", source, { event_id: eventId })}>See all</Link>
          }
        >
          <Loaded query={work} rows={1}>
            {({ items }) => (
              <WorkTable
                items={items}
                brief
                empty={<Empty title="No work items">No queue takes this type, or its finished work was purged.</Empty>}
              />
            )}
          </Loaded>
        </Card>
        <Card
          title="Body"
          actions={
            !event.bodyPurged && <EraseButton erase={(note) => call("eraseEventBody", { source, eventId, note })} />
          }
        >
          {event.bodyPurged ? (
            <Empty title="The body is gone" icon={FileX}>
              Retention or an erasure removed it. Its ID and hash stay, so a repeat is still recognized.
            </Empty>
          ) : (
            <AskFirst button="Show body" read={() => call("getEventBody", { source, eventId })}>
              {({ body }) => <Body bytes={body} name={eventId} />}
            </AskFirst>
          )}
        </Card>
      </Columns>
    </>
  );
}

function Receipts({ event: { receipts, receiptCount } }: { event: Event }) {
  return (
    <Card
      title="Receipts"
      actions={receiptCount > receipts.length && <None>{`First ${receipts.length} of ${number(receiptCount)}`}</None>}
    >
      <ol className="steps">
        {receipts.map((receipt, i) => (
          <Step
            key={i}
            tone={i ? "plain" : "good"}
            head={i ? "Duplicate" : "Accepted"}
            when={<Time at={receipt.receivedAt} as="clock" />}
          >
            at endpoint {receipt.endpoint}
          </Step>
        ))}
      </ol>
    </Card>
  );
}

function Replay({ event: { source, eventId } }: { event: Event }) {
  const queues = useStatus().data?.queues ?? [];
  return (
    <ActionDialog
      title="Replay this event"
      confirm="Replay"
      run={async (text) => {
        const item = await call("replayEvent", { source, eventId, queue: text("queue"), note: text("note") });
        return `Made a new item in ${item.queue}.`;
      }}
    >
      <p>The queue gets a new work item, with the license as it is then. Operations that are done are not repeated.</p>
      <SelectField label="Queue" name="queue" options={queues.map(({ name }) => [name, name])} />
    </ActionDialog>
  );
}
