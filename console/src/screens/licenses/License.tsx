import { call } from "../../api/client";
import { useApi } from "../../api/queries";
import type { License } from "../../api/types";
import { useLinks } from "../../app/links";
import { Link, useParam } from "../../app/router";
import { useCaller } from "../../app/session";
import { jsonLines } from "../../body/lines";
import { plural, sentence } from "../../text/format";
import { accesses } from "../../text/words";
import { Action, ActionDialog } from "../../ui/Dialog";
import { Card, Columns, Facts, Page } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/states";
import { Id, IdLink, None, Time, useNow } from "../../ui/values";
import { OpenEntries } from "../quarantine/OpenEntries";
import { MappingButtons, MappingDialog, orderLine } from "./mapping";
import { ReconcileButton } from "./reconcile";
import { StuckWork } from "./StuckWork";
import { Timeline } from "./Timeline";
import { explainAccess } from "./verdict";

export function LicenseScreen({ id }: { id: string }) {
  const source = useParam("source");
  const query = useApi("getLicense", { source, licenseId: id });
  // A license that we never heard of can be fetched too: its webhook may have been lost.
  const actions = !query.isPending && (
    <>
      {query.data && <Action opens={<Erase license={query.data} />}>Erase personal data</Action>}
      <ReconcileButton source={source} licenseId={id} look="primary" />
    </>
  );
  return (
    <Page title={id} isId back={["Licenses", "/licenses"]} actions={actions}>
      <Loaded query={query}>{(license) => <LicenseRecord license={license} />}</Loaded>
    </Page>
  );
}

function LicenseRecord({ license }: { license: License }) {
  const { source, licenseId } = license;
  const { name, tone } = accesses[license.access];
  const now = useNow();
  const side = (
    <>
      <MappingCard license={license} />
      <VendorCard license={license} />
    </>
  );
  return (
    <>
      <Notice tone={tone} title={`Access is ${name.toLowerCase()}`}>
        <p>
          {explainAccess(license, now)}{" "}
          {license.fetchedAt && (
            <>
              Fetched <Time at={license.fetchedAt} />.
            </>
          )}
        </p>
      </Notice>
      {license.lastError && !license.retiredAt && (
        <Notice
          tone="bad"
          title={license.missing ? "The vendor does not know this license" : "The license cannot be fetched"}
          actions={license.canRetire && <Action opens={<Retire license={license} />}>Retire</Action>}
        >
          <p>
            {sentence(license.lastError)}{" "}
            {license.failingSince && (
              <>
                The first failure was <Time at={license.failingSince} />.
              </>
            )}
          </p>
        </Notice>
      )}
      <StuckWork source={source} licenseId={licenseId} />
      <OpenEntries source={source} licenseId={licenseId} />
      <Columns side={side}>
        <Timeline license={license} />
      </Columns>
    </>
  );
}

function MappingCard({ license }: { license: License }) {
  const { source, licenseId, mapped } = license;
  const query = useApi("getMapping", { source, licenseId }, { enabled: mapped });
  const links = useLinks();
  if (!mapped) {
    const map = (
      <Action look="small" needs="maySupport" opens={<MappingDialog license={license} />}>
        Map license
      </Action>
    );
    return (
      <Card title="Mapping" actions={map}>
        <p className="inset muted">
          None yet. Queues that wait for a mapping hold this license's work until you say whose it is.
        </p>
      </Card>
    );
  }
  return (
    <Card title="Mapping" actions={query.data && <MappingButtons mapping={query.data} />}>
      <Loaded query={query} rows={2}>
        {(mapping) => (
          <Facts
            of={{
              Order: mapping.orderId && (
                <Link to={links.list("/mappings", source, { order_id: mapping.orderId })}>
                  <Id>{orderLine(mapping)}</Id>
                </Link>
              ),
              Customer: mapping.customerId && <IdLink kind="customer" source={source} id={mapping.customerId} />,
              Note: mapping.note && <span className="lines">{mapping.note}</span>,
              Changed: <Time at={mapping.updatedAt} />,
              Operations: mapping.orderId && (
                <Link to={links.list("/operations", source, { order_id: mapping.orderId })}>All of this order</Link>
              ),
            }}
          />
        )}
      </Loaded>
    </Card>
  );
}

const oneLine = (json: string) =>
  json && (
    <Id>
      {jsonLines(json)
        .map((line) => line.text)
        .join(" ")}
    </Id>
  );

function VendorCard({ license }: { license: License }) {
  const { maySupport } = useCaller();
  const { customer, fetchedAt } = license;
  const holder = customer && (
    <>
      <bdi>{customer.name}</bdi>
      <small>{customer.email}</small>
      <small>{customer.id}</small>
    </>
  );
  return (
    <Card title="At the vendor">
      <Facts
        of={{
          Status: license.status || <None>Not fetched</None>,
          Product: license.productId && <Id>{license.productId}</Id>,
          Plan: license.plan,
          Customer: license.erased ? <None>Erased</None> : maySupport ? holder : <None>Hidden from viewers</None>,
          Starts: license.startsAt && <Time at={license.startsAt} as="both" />,
          Expires: fetchedAt && <Time at={license.expiresAt} as="both" none="Never" />,
          Devices: license.maxDevices?.toString(),
          Features: oneLine(license.featuresJson),
          Entitlements: oneLine(license.entitlementsJson),
          Fetched: <Time at={fetchedAt} as="both" none="Never" />,
          "Next fetch": license.nextFetchAt && <Time at={license.nextFetchAt} />,
          Version: license.version > 0n && <Id>{license.version.toString()}</Id>,
          Source: license.source,
        }}
      />
    </Card>
  );
}

function Retire({ license: { source, licenseId } }: { license: License }) {
  return (
    <ActionDialog
      title="Retire this license"
      confirm="Retire and deny"
      note="required"
      danger
      run={(text) => call("retireLicense", { source, licenseId, note: text("note") }).then(() => "License retired.")}
    >
      <p>
        Do this once you know that the vendor has deleted <Id>{licenseId}</Id>. Workers are told to deny it, and its
        waiting work goes on. If the vendor answers for it again, that answer stands.
      </p>
    </ActionDialog>
  );
}

function Erase({ license: { source, licenseId } }: { license: License }) {
  return (
    <ActionDialog
      title="Erase personal data"
      confirm="Erase for good"
      note="required"
      danger
      run={async (text) => {
        const { bodies } = await call("eraseLicense", { source, licenseId, note: text("note") });
        return `Erased, along with ${plural(bodies, "body", "bodies")}.`;
      }}
    >
      <p>
        For <Id>{licenseId}</Id>, this removes the bodies of its events and quarantine entries, the customer's details,
        the mapping's customer and note, operation results and workers' error texts. Its work must be done or cancelled
        first.
      </p>
      <p>
        <strong>It cannot be undone.</strong> IDs, hashes and access stay, and so do copies in backups. Keep the
        person's name out of the note.
      </p>
    </ActionDialog>
  );
}
