import { call } from "../../api/client";
import { QuarantineReason, QuarantineState, type ListQuarantineRequest, type QuarantineEntry } from "../../api/types";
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

const choices = (reason: QuarantineReason) => (reason === QuarantineReason.CONFLICT ? [dismiss] : [dismiss, release]);

export function EntryButtons({ entry: { id, reason } }: { entry: QuarantineEntry }) {
  return choices(reason).map(({ verb, past, one, effect }, i, all) => (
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

export function BulkButtons({ request: { source, reason, eventId, licenseId } }: { request: ListQuarantineRequest }) {
  const filter = { source, reason, eventId, licenseId, state: QuarantineState.OPEN };
  const scope = {
    Source: source,
    State: "Open",
    Reason: reason ? quarantineReasons[reason].name : "",
    Event: eventId,
    License: licenseId,
  };
  return choices(reason).map(({ verb, past, all, effect }) => (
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
