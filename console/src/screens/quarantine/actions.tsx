import { call } from "../../api/client";
import { QuarantineReason, QuarantineState, type ListQuarantineRequest, type QuarantineEntry } from "../../api/types";
import { quarantineReasons, quarantineStates } from "../../text/words";
import { BulkDialog } from "../../ui/BulkDialog";
import { Action, ActionDialog } from "../../ui/Dialog";

const release = {
  verb: "Release",
  past: "Released",
  one: "releaseQuarantine",
  all: "bulkReleaseQuarantine",
  effect:
    "A released body is checked again under today's configuration, with freshness and headers waived. If it passes, it becomes an event and makes work. Conflicts are never released.",
} as const;

const dismiss = {
  verb: "Dismiss",
  past: "Dismissed",
  one: "dismissQuarantine",
  all: "bulkDismissQuarantine",
  effect: "A dismissed body does not become an event and makes no work.",
} as const;

const choices = (canDismiss: boolean, canRelease: boolean) => [
  ...(canDismiss ? [dismiss] : []),
  ...(canRelease ? [release] : []),
];

/** Any other body fails its check again, unless the configuration has changed. */
const releasable = [QuarantineReason.STALE_TIMESTAMP, QuarantineReason.HEADER_MISMATCH];

export function EntryButtons({ entry: { id, state, reason, canDismiss, canRelease } }: { entry: QuarantineEntry }) {
  const main = releasable.includes(reason) ? release : reason === QuarantineReason.NO_LICENSE_ID ? undefined : dismiss;
  const send = (choice: typeof release | typeof dismiss, note: string) =>
    choice === release ? call(release.one, { id, note, expectedState: state }) : call(dismiss.one, { id, note });
  return choices(canDismiss, canRelease).map((choice) => (
    <Action
      key={choice.verb}
      look={choice === main ? "primary" : ""}
      opens={
        <ActionDialog
          title={`${choice.verb} this entry`}
          confirm={choice.verb}
          run={(text) => send(choice, text("note")).then(() => `${choice.past} the entry.`)}
        >
          <p>{choice.effect}</p>
        </ActionDialog>
      }
    >
      {choice.verb}
    </Action>
  ));
}

export function BulkButtons({ request, canRelease }: { request: ListQuarantineRequest; canRelease: boolean }) {
  const { source, reason, eventId, licenseId } = request;
  const state = request.state || QuarantineState.OPEN;
  const filter = { source, reason, eventId, licenseId, state };
  const scope = {
    Source: source,
    State: quarantineStates[state].name,
    Reason: reason ? quarantineReasons[reason].name : "",
    Event: eventId,
    License: licenseId,
  };
  return choices(state === QuarantineState.OPEN, canRelease).map(({ verb, past, all, effect }) => (
    <Action
      key={verb}
      opens={
        <BulkDialog
          verb={[verb, past]}
          noun={["entry", "entries"]}
          effect={effect}
          scope={scope}
          danger={verb === "Dismiss"}
          send={(rest) => call(all, { filter, ...rest })}
        />
      }
    >
      {verb} all
    </Action>
  ));
}
