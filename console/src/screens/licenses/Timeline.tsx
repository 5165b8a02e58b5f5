import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { UseQueryResult } from "@tanstack/react-query";
import { useApi } from "../../api/queries";
import { WorkState, type GetTimelineResponse, type License, type Mapping, type TimelineEntry } from "../../api/types";
import { Link, useParam } from "../../app/router";
import { fullTime } from "../../text/format";
import { accesses, operationStates, workStates } from "../../text/words";
import { Card, Step } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { Pager } from "../../ui/Table";
import { Badge, Id, IdLink, None, Time } from "../../ui/values";
import { DetachButton, ResolveButton } from "../operations/actions";
import { orderLine } from "./mapping";
import { Remedy } from "../work/actions";
import { Why } from "../work/WorkTable";

const causes: Record<string, string> = {
  time: "its start or expiry passed",
  mapping: "its owner changed",
  retired: "an operator retired it",
};

export function Timeline({ license: { source, licenseId, mapped } }: { license: License }) {
  const mapping = useApi("getMapping", { source, licenseId }, { enabled: mapped }).data;
  const query = useApi("getTimeline", { source, licenseId, pageToken: useParam("page_token") });
  return <TimelineCard query={query} source={source} mapping={mapping} />;
}

interface CardProps {
  query: UseQueryResult<GetTimelineResponse>;
  source: string;
  mapping?: Mapping;
  /** Names each entry's license. */
  named?: boolean;
}

export function TimelineCard({ query, source, mapping, named }: CardProps) {
  return (
    <Card title="Timeline">
      <Loaded query={query}>
        {({ entries, nextPageToken }) => (
          <>
            {entries.length === 0 ? (
              <Empty title="Nothing has happened yet" />
            ) : (
              <ol className="steps timeline">
                {entries.map((entry, i) => (
                  <Entry key={i} source={source} entry={entry} mapping={mapping} named={named} />
                ))}
              </ol>
            )}
            <Pager next={nextPageToken} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Entry({
  source,
  entry: { at, entry, licenseId },
  mapping,
  named,
}: Omit<CardProps, "query"> & { entry: TimelineEntry }) {
  const when = (
    <>
      {named && (
        <>
          <IdLink kind="license" source={source} id={licenseId} /> ·{" "}
        </>
      )}
      <Time at={at} as="clock" />
    </>
  );
  const kind = (name: string) => <span className="step-kind">{name}</span>;
  switch (entry.case) {
    case "event": {
      const { type, eventId } = entry.value;
      const head = (
        <>
          {kind("Event")} <Id>{type}</Id> <IdLink kind="event" source={source} id={eventId} />
        </>
      );
      return <Step tone="plain" when={when} head={head} />;
    }
    case "change": {
      const { access, status, cause, expiresAt } = entry.value;
      const head = (
        <>
          {kind("State")} <Badge of={accesses[access]} />
          <None>{causes[cause] ?? `the vendor says ${status}`}</None>
          {expiresAt && <None>· expiry {fullTime(timestampMs(expiresAt))}</None>}
        </>
      );
      return <Step tone={accesses[access].tone} when={when} head={head} />;
    }
    case "workItem": {
      const item = entry.value;
      const stuck = item.state === WorkState.WAITING || item.state === WorkState.DEAD;
      const head = (
        <>
          {kind("Work")} <Badge of={workStates[item.state]} />
          <Link to={`/work/${item.id}`}>{item.queue}</Link>
          <None>for {item.event?.type}</None>
        </>
      );
      return (
        <Step tone={workStates[item.state].tone} when={when} head={head}>
          {stuck && (
            <>
              <div>
                <Why item={item} />
              </div>
              <Remedy item={item} look="small" />
            </>
          )}
        </Step>
      );
    }
    case "operation": {
      const op = entry.value;
      const head = (
        <>
          {kind("Operation")} <Badge of={operationStates[op.state]} />
          <Link to={`/operations/${op.id}`}>
            <Id>{op.effect}</Id>
          </Link>
          {op.reference && <Id>{op.reference}</Id>}
          <ResolveButton operation={op} look="small" />
          {mapping && op.orderId && orderLine(op) !== orderLine(mapping) && (
            <DetachButton operation={op} licenseId={mapping.licenseId} />
          )}
        </>
      );
      return <Step tone={operationStates[op.state].tone} when={when} head={head} />;
    }
    default:
      return null;
  }
}
