import { useApi } from "../../api/queries";
import { useLinks } from "../../app/links";
import { Link } from "../../app/router";
import { plural } from "../../text/format";
import { quarantineReasons } from "../../text/words";
import { Notice } from "../../ui/states";

/** Warns on the page of an event or a license that quarantine holds something about it. */
export function OpenEntries({
  source,
  eventId = "",
  licenseId = "",
}: {
  source: string;
  eventId?: string;
  licenseId?: string;
}) {
  const page = useApi("listQuarantine", { source, eventId, licenseId }).data;
  const links = useLinks();
  const [first, second] = page?.entries ?? [];
  if (!page || !first) return null;
  const to = second
    ? links.list("/quarantine", source, { event_id: eventId, license_id: licenseId })
    : `/quarantine/${first.id}`;
  const count = `${page.nextPageToken && "More than "}${plural(page.entries.length, "body", "bodies")}`;
  return (
    <Notice
      tone="warn"
      title={`${count} about this ${eventId ? "event" : "license"} in quarantine`}
      actions={
        <Link className="button" to={to}>
          {second ? "See the entries" : "See the entry"}
        </Link>
      }
    >
      {!second && <p>{quarantineReasons[first.reason].means}</p>}
    </Notice>
  );
}
