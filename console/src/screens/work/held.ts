import { useApi } from "../../api/queries";
import { WorkState, type WorkItem } from "../../api/types";

/** Why no worker gets an item although it is ready, or "". */
export function useHeldReason({ state, queue: name }: WorkItem) {
  const status = useApi("getStatus", {}, { poll: false }).data;
  const queue = status?.queues.find((q) => q.name === name);
  if (state !== WorkState.READY) return "";
  if (status?.restoredFrom) return "All work is held until the restore is confirmed";
  if (queue?.paused) return "Its queue is paused";
  return queue?.push?.down ? "Its queue's destination takes nothing" : "";
}
