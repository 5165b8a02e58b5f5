import { useApi } from "../../api/queries";
import { WaitReason, WorkState } from "../../api/types";
import { sentence } from "../../text/format";
import { Notice } from "../../ui/states";
import { Remedy } from "../work/actions";

/** Access may be granted here while the customer has none, because no worker has acted on it. */
export function StuckWork(license: { source: string; licenseId: string }) {
  const dead = useApi("listWorkItems", { ...license, state: WorkState.DEAD, pageSize: 1 }).data?.items[0];
  // A wait for the license's state is explained by the notices above this one.
  const waiting = useApi("listWorkItems", { ...license, state: WorkState.WAITING }).data?.items.find(
    (item) => item.waitReason !== WaitReason.LICENSE_STATE && item.waitReason !== WaitReason.TURN,
  );
  return (
    <>
      {dead && (
        <Notice tone="bad" title={`Work is dead in queue ${dead.queue}`} actions={<Remedy item={dead} look="" />}>
          <p>A worker gave up on {dead.event?.type}, so your own systems may not have acted on it.</p>
        </Notice>
      )}
      {waiting && (
        <Notice
          tone="warn"
          title={`Work is waiting in queue ${waiting.queue}`}
          actions={<Remedy item={waiting} look="" />}
        >
          <p>{sentence(waiting.waitDetail)}</p>
        </Notice>
      )}
    </>
  );
}
