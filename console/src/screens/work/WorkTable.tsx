import type { ReactNode } from "react";
import { WaitReason, WorkState, type WorkItem } from "../../api/types";
import { plural, sentence } from "../../text/format";
import { waitReasons, workStates } from "../../text/words";
import { Table, useSourceColumn } from "../../ui/Table";
import { Badge, Id, IdLink, None, Time } from "../../ui/values";
import { Remedy } from "./actions";
import { useHeldReason } from "./held";

/** Why an item is where it is, in a line, with the error or cause under it. */
export function Why({ item }: { item: WorkItem }) {
  const held = useHeldReason(item);
  const attempts = plural(item.attemptCount, "attempt");
  const lines = (first: ReactNode, second?: string) => (
    <>
      {first}
      {second && <small className="clamp">{second}</small>}
    </>
  );
  switch (item.state) {
    case WorkState.WAITING:
      if (item.waitReason === WaitReason.RETRY_TIME) {
        return lines(
          <>
            Attempt {item.attemptCount + 1} is due <Time at={item.dueAt} />
          </>,
          item.lastError,
        );
      }
      return lines(
        waitReasons[item.waitReason],
        item.waitReason === WaitReason.MAPPING || item.waitReason === WaitReason.TURN ? "" : sentence(item.waitDetail),
      );
    case WorkState.LEASED:
      return (
        <>
          Lease ends <Time at={item.dueAt} />
        </>
      );
    case WorkState.DEAD:
      return lines(`Gave up after ${attempts}`, item.lastError);
    case WorkState.READY:
      return held || <None>Waits for a worker</None>;
    default:
      return <None>{attempts}</None>;
  }
}

/** `brief` leaves out the event, for the page of that event. */
export function WorkTable({ items, brief, empty }: { items: WorkItem[]; brief?: boolean; empty: ReactNode }) {
  const sourceColumn = useSourceColumn();
  return (
    <Table
      rows={items}
      rowKey={(item) => item.id}
      link={(item) => `/work/${item.id}`}
      empty={empty}
      columns={[
        !brief && { name: "Type", cell: (item) => <Id>{item.event?.type}</Id> },
        { name: "Queue", cell: (item) => item.queue },
        { name: "State", cell: (item) => <Badge of={workStates[item.state]} /> },
        !brief && sourceColumn,
        !brief && {
          name: "License",
          cell: (item) => <IdLink kind="license" source={item.source} id={item.event?.licenseId} />,
        },
        { name: "Why", kind: "wide", cell: (item) => <Why item={item} /> },
        { name: "Made", kind: "number", cell: (item) => <Time at={item.createdAt} /> },
        { name: "Actions", kind: "buttons", cell: (item) => <Remedy item={item} look="small" /> },
      ]}
    />
  );
}
