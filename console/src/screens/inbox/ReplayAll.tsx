import { timestampMs } from "@bufbuild/protobuf/wkt";
import { call } from "../../api/client";
import { useStatus } from "../../api/queries";
import type { ListEventsRequest } from "../../api/types";
import { fullTime } from "../../text/format";
import { BulkDialog } from "../../ui/BulkDialog";
import { Action, ActionDialog, dialog } from "../../ui/Dialog";
import { SelectField } from "../../ui/form";

/** Asks for the queue first, since that decides which sources' events count. */
export function ReplayAllButton({
  request: { source, type, licenseId, since, until },
}: {
  request: ListEventsRequest;
}) {
  const queues = useStatus().data?.queues.filter((queue) => queue.configured) ?? [];
  if (!(source || type || licenseId || since || until)) return null;
  const [From, Before] = [since, until].map((at) => (at ? fullTime(timestampMs(at)) : ""));
  const count = (queue: string) => (
    <BulkDialog
      verb={["Replay", "Replayed"]}
      noun={["event", "events"]}
      effect="The queue gets a new item for each, oldest first. Operations that are done are not repeated."
      scope={{ Into: queue, Source: source, Type: type, License: licenseId, From: From ?? "", Before: Before ?? "" }}
      send={(rest) =>
        call("bulkReplayEvents", { queue, filter: { source, type, licenseId, since, until }, steps: 20, ...rest })
      }
    />
  );
  const ask = (
    <ActionDialog
      title="Replay into which queue?"
      confirm="Count"
      note="none"
      run={(text) => {
        dialog.set(count(text("queue")));
        return Promise.resolve(undefined);
      }}
    >
      <SelectField label="Queue" name="queue" options={queues.map(({ name }) => [name, name])} />
    </ActionDialog>
  );
  return <Action opens={ask}>Replay all</Action>;
}
