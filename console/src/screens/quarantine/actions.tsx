import { call } from "../../api/client";
import { QuarantineState, type ListQuarantineRequest, type QuarantineEntry } from "../../api/types";
import { quarantineReasons } from "../../text/words";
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

export function EntryButtons({ entry: { id, canDismiss, canRelease } }: { entry: QuarantineEntry }) {
  return choices(canDismiss, canRelease).map(({ verb, past, one, effect }, i, all) => (
    <Action
      key={verb}
      look={i === all.length - 1 ? "primary" : ""}
      opens={
        <ActionDialog
          title={`${verb} this entry`}
          confirm={verb}
          run={(text) => call(one, { id, note: text("note") }).then(() => `${past} the entry.`)}
        >
          <p>{effect}</p>
        </ActionDialog>
      }
    >
      {verb}
    </Action>
  ));
}

export function BulkButtons({ request, canRelease }: { request: ListQuarantineRequest; canRelease: boolean }) {
  const { source, reason, eventId, licenseId } = request;
  const filter = { source, reason, eventId, licenseId, state: QuarantineState.OPEN };
  const scope = {
    Source: source,
    State: "Open",
    Reason: reason ? quarantineReasons[reason].name : "",
    Event: eventId,
    License: licenseId,
  };
  return choices(true, canRelease).map(({ verb, past, all, effect }) => (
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
