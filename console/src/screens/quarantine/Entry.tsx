import { durationMs } from "@bufbuild/protobuf/wkt";
import { ApiError, call } from "../../api/client";
import { useApi } from "../../api/queries";
import { QuarantineReason, QuarantineState, type QuarantineEntry } from "../../api/types";
import { Body } from "../../body/Body";
import { Diff } from "../../body/Diff";
import { EraseButton } from "../../body/EraseButton";
import { AskFirst } from "../../body/parts";
import { number, sentence } from "../../text/format";
import { quarantineReasons, quarantineStates } from "../../text/words";
import { Card, Facts, Page } from "../../ui/Page";
import { Loaded, Notice, Problem } from "../../ui/states";
import { Id, IdLink, Time } from "../../ui/values";
import { ReconcileButton } from "../licenses/reconcile";
import { clockOffset } from "../overview/Sources";
import { EntryButtons } from "./actions";

export function EntryScreen({ id }: { id: bigint }) {
  const query = useApi("getQuarantineEntry", { id });
  return (
    <Page title="Quarantine entry" recordId={id} back={["Quarantine", "/quarantine"]}>
      <Loaded query={query}>{(entry) => <EntryRecord entry={entry} />}</Loaded>
    </Page>
  );
}

function EntryRecord({ entry }: { entry: QuarantineEntry }) {
  const { source, eventId, licenseId } = entry;
  const reason = quarantineReasons[entry.reason];
  const state = quarantineStates[entry.state];
  const open = entry.state === QuarantineState.OPEN;
  const conflict = entry.reason === QuarantineReason.CONFLICT;
  const inInbox = conflict || entry.state === QuarantineState.RELEASED || entry.state === QuarantineState.ACCEPTED;
  const actions = (
    <>
      {licenseId && <ReconcileButton source={source} licenseId={licenseId} text="Reconcile license" />}
      <EntryButtons entry={entry} />
    </>
  );
  return (
    <>
      <Notice tone={state.tone} title={open ? reason.name : state.name} actions={actions}>
        <p>{open ? reason.means : state.means}</p>
        {open && <p>{reason.next}</p>}
      </Notice>
      <section className="card spread" aria-label="Entry">
        <Facts
          of={{
            Reason: open && conflict ? "" : sentence(entry.detail || reason.means),
            Event: inInbox ? <IdLink kind="event" source={source} id={eventId} /> : <Id>{eventId}</Id>,
            Type: <Id>{entry.type}</Id>,
            License: <IdLink kind="license" source={source} id={licenseId} />,
            Source: `${source}, at endpoint ${entry.endpoint}`,
            "Our clock": entry.clockOffset && clockOffset(durationMs(entry.clockOffset)),
            Received: <Time at={entry.receivedAt} as="both" />,
            Deliveries: entry.receiptCount > 1 && (
              <>
                {number(entry.receiptCount)}, the last <Time at={entry.lastReceivedAt} />
              </>
            ),
            Closed: entry.closedAt && <Time at={entry.closedAt} as="both" />,
            Note: entry.note,
          }}
        />
      </section>
      <Card
        title={conflict ? "The two bodies" : "Body"}
        actions={<EraseButton erase={(note) => call("eraseQuarantineBody", { id: entry.id, note })} />}
      >
        <AskFirst button={conflict ? "Compare bodies" : "Show body"} read={() => readBodies(entry)}>
          {({ first, body }) =>
            first ? (
              <Diff first={first} second={body} name={eventId} />
            ) : (
              <>
                {conflict && <Problem>The body in the inbox was purged, so only the quarantined one is shown.</Problem>}
                <Body bytes={body} name={`quarantine-${entry.id}`} />
              </>
            )
          }
        </AskFirst>
      </Card>
    </>
  );
}

async function readBodies({ id, source, eventId, reason }: QuarantineEntry) {
  const { body } = await call("getQuarantineBody", { id });
  if (reason !== QuarantineReason.CONFLICT) return { body };
  try {
    return { body, first: (await call("getEventBody", { source, eventId })).body };
  } catch (error) {
    if (error instanceof ApiError && error.reason === "BODY_PURGED") return { body };
    throw error;
  }
}
