import { call } from "../../api/client";
import { WorkState, type Queue } from "../../api/types";
import { href, Link } from "../../app/router";
import { number, sentence } from "../../text/format";
import { workStates } from "../../text/words";
import { BulkDialog } from "../../ui/BulkDialog";
import { Action, ActionDialog } from "../../ui/Dialog";
import { Card } from "../../ui/Page";
import { Table, type Column } from "../../ui/Table";
import { Badge, Id, None, Time } from "../../ui/values";

export const states = [
  [WorkState.WAITING, "waiting"],
  [WorkState.READY, "ready"],
  [WorkState.LEASED, "leased"],
  [WorkState.DEAD, "dead"],
  [WorkState.DONE, "done"],
  [WorkState.CANCELLED, "cancelled"],
] as const;

export function Queues({ queues, source }: { queues: Queue[]; source: string }) {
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
        {
          name: "Actions",
          kind: "buttons",
          cell: (queue) => (
            <>
              <HistoryButton queue={queue} source={source} />
              <PauseButton queue={queue} />
            </>
          ),
        },
      ]}
    />
  );
}

/** How the handlers of the pushed queues stand. */
export function Destinations({ queues }: { queues: Queue[] }) {
  const rows = queues.flatMap(({ name, push }) => (push ? [{ name, ...push }] : []));
  if (rows.length === 0) return null;
  const health = ({ down, lastTakenAt }: (typeof rows)[number]) =>
    down
      ? ({ name: "Takes nothing", tone: "bad" } as const)
      : lastTakenAt
        ? ({ name: "Takes items", tone: "good" } as const)
        : ({ name: "Not tried yet", tone: "plain" } as const);
  return (
    <Card title="Push destinations">
      <Table
        rows={rows}
        rowKey={(row) => row.name}
        columns={[
          { name: "Queue", cell: (row) => row.name },
          { name: "Host", cell: (row) => <Id>{row.host}</Id> },
          { name: "Health", cell: (row) => <Badge of={health(row)} /> },
          {
            name: "Last outage",
            kind: "wide",
            cell: (row) => (
              <>
                <Time at={row.lastDownAt} none="None" />
                {row.lastError && <small className="clamp">{sentence(row.lastError)}</small>}
              </>
            ),
          },
          { name: "Last taken", kind: "number", cell: (row) => <Time at={row.lastTakenAt} none="Never" /> },
        ]}
      />
    </Card>
  );
}

/** Backfills a queue, or deletes one that is no longer configured. */
function HistoryButton({ queue: { name: queue, configured }, source }: { queue: Queue; source: string }) {
  const backfill = (
    <BulkDialog
      title={`Backfill the queue ${queue}`}
      verb={["Backfill", "Made an item for"]}
      noun={["license", "licenses"]}
      effect="The queue gets an item for every license whose state is stored, imported ones included. The vendor is not called."
      scope={{ Source: source }}
      send={(rest) => call("backfillQueue", { queue, source, steps: 20, ...rest })}
    />
  );
  const remove = (
    <BulkDialog
      title={`Delete the queue ${queue}`}
      verb={["Delete it with", "Deleted the queue with"]}
      noun={["item", "items"]}
      effect="Its items go for good, unfinished ones too. Events and the ledger stay."
      scope={{}}
      danger
      always
      send={({ dryRun, note }) => call("deleteQueue", { queue, dryRun, note })}
    />
  );
  return (
    <Action
      look="small quiet"
      needs={configured ? "mayOperate" : "mayOperateAll"}
      opens={configured ? backfill : remove}
    >
      {configured ? "Backfill" : "Delete"}
    </Action>
  );
}

function PauseButton({ queue: { name, paused } }: { queue: Queue }) {
  const [verb, past, rpc] = paused
    ? (["Resume", "Resumed", "resumeQueue"] as const)
    : (["Pause", "Paused", "pauseQueue"] as const);
  const ask = (
    <ActionDialog
      title={`${verb} the queue ${name}`}
      confirm={verb}
      run={(text) => call(rpc, { queue: name, note: text("note") }).then(() => `${past} ${name}.`)}
    >
      <p>
        {paused
          ? "Workers get leases from it again."
          : "Workers get no new leases from it. It still takes items, and leases in hand run on."}
      </p>
    </ActionDialog>
  );
  return (
    <Action look="small" needs="mayOperateAll" opens={ask}>
      {verb}
    </Action>
  );
}
