import { call } from "../../api/client";
import {
  WaitReason,
  WorkState,
  type ListWorkItemsRequest,
  type ListWorkItemsResponse,
  type WorkItem,
} from "../../api/types";
import { Link } from "../../app/router";
import { workStates } from "../../text/words";
import { BulkDialog } from "../../ui/BulkDialog";
import { Action, ActionDialog } from "../../ui/Dialog";
import { Facts } from "../../ui/Page";
import { Id } from "../../ui/values";
import { MappingDialog } from "../licenses/mapping";
import { ReconcileButton } from "../licenses/reconcile";

const retryEffect =
  "Dead and cancelled work gets a new set of attempts. Work that waits for its next attempt stops waiting.";
const cancelEffect =
  "Workers will not get cancelled work, and one that holds it loses its lease. A retry brings it back.";

function Summary({ item: { event, queue } }: { item: WorkItem }) {
  return (
    <Facts
      of={{ Type: <Id>{event?.type}</Id>, Queue: queue, License: event?.licenseId && <Id>{event.licenseId}</Id> }}
    />
  );
}

/** The one step that moves a stuck item on. */
export function Remedy({ item, look }: { item: WorkItem; look: string }) {
  const { source, id } = item;
  const licenseId = item.event?.licenseId ?? "";
  const waits = item.state === WorkState.WAITING && item.waitReason;
  if (waits === WaitReason.MAPPING) {
    return (
      <Action look={look} needs="maySupport" opens={<MappingDialog license={{ source, licenseId }} />}>
        Map license
      </Action>
    );
  }
  if (waits === WaitReason.LICENSE_STATE) return <ReconcileButton source={source} licenseId={licenseId} look={look} />;
  if (waits === WaitReason.OPERATION && item.operationId) {
    return (
      <Link className={`button ${look}`} to={`/operations/${item.operationId}`}>
        See operation
      </Link>
    );
  }
  if (!item.canRetry) return null;
  const retry = (
    <ActionDialog
      title="Retry this item"
      confirm="Retry"
      run={(text) => call("retryWorkItem", { id, note: text("note") }).then(() => "Item retried.")}
    >
      <Summary item={item} />
      <p>{retryEffect}</p>
    </ActionDialog>
  );
  return (
    <Action look={look} needs="maySupport" opens={retry}>
      Retry
    </Action>
  );
}

export function CancelButton({ item }: { item: WorkItem }) {
  const { id, canCancel, carriesChange } = item;
  if (!canCancel) return null;
  const cancel = (
    <ActionDialog
      title="Cancel this item"
      confirm="Cancel item"
      danger
      run={(text) =>
        call("cancelWorkItem", { id, note: text("note"), dropChange: carriesChange }).then(() => "Item cancelled.")
      }
    >
      <Summary item={item} />
      <p>{cancelEffect}</p>
      {carriesChange && (
        <p>
          <strong>It carries a change of its license.</strong> Without it, this queue's workers keep the access or the
          owner that they last heard of.
        </p>
      )}
    </ActionDialog>
  );
  return <Action opens={cancel}>Cancel item</Action>;
}

export function BulkButtons({ request, list }: { request: ListWorkItemsRequest; list: ListWorkItemsResponse }) {
  const { source, queue, state, licenseId, eventId } = request;
  const bulk = (rpc: "bulkRetryWork" | "bulkCancelWork", state: WorkState) => ({
    noun: ["item", "items"] as [string, string],
    scope: {
      Source: source,
      Queue: queue,
      State: state ? workStates[state].name : "",
      License: licenseId,
      Event: eventId,
    },
    send: (rest: object) => call(rpc, { filter: { source, queue, state, licenseId, eventId }, ...rest }),
  });
  // The server refuses to cancel with no filter at all.
  const mayCancel = list.canCancelAll && !!(source || queue || state || licenseId || eventId);
  return (
    <>
      {mayCancel && (
        <Action
          opens={
            <BulkDialog
              verb={["Cancel", "Cancelled"]}
              effect={`${cancelEffect} Items that carry a change of their license are left.`}
              danger
              {...bulk("bulkCancelWork", state)}
            />
          }
        >
          Cancel all
        </Action>
      )}
      {list.canRetryAll && (
        <Action
          opens={
            <BulkDialog
              verb={["Retry", "Retried"]}
              effect={retryEffect}
              {...bulk("bulkRetryWork", state || WorkState.DEAD)}
            />
          }
        >
          {state ? "Retry all" : "Retry all dead"}
        </Action>
      )}
    </>
  );
}
