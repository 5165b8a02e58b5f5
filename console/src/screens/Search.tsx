import { SearchX } from "lucide-react";
import { useEffect } from "react";
import { useApi } from "../api/queries";
import { SearchRequestSchema, type SearchHit } from "../api/types";
import { useLinks, useSources } from "../app/links";
import { navigate, useFilter } from "../app/router";
import { capital } from "../text/format";
import { accesses } from "../text/words";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Table, useSourceColumn } from "../ui/Table";
import { Badge, Id } from "../ui/values";
import { ReconcileButton } from "./licenses/reconcile";

const matches: Record<string, string> = {
  event_id: "Event ID",
  license_id: "License ID",
  order_id: "Order",
  customer_id: "Customer ID",
  email: "Email address",
};

/** The one hit to land on. The page of an event or a license leads on to its quarantine entries. */
function landing(hits: SearchHit[]) {
  const main = hits.filter((hit) => hit.kind !== "quarantine");
  const candidates = main.length > 0 ? main : hits;
  return candidates.length === 1 ? candidates[0] : undefined;
}

export function SearchScreen() {
  const request = useFilter(SearchRequestSchema);
  const search = useApi("search", request, { poll: false });
  const links = useLinks();
  const sourceColumn = useSourceColumn();
  const link = ({ kind, source, id }: SearchHit) =>
    kind === "event" || kind === "license"
      ? links[kind](source, id)
      : `/${kind === "operation" ? "operations" : kind}/${id}`;

  const only = search.data && landing(search.data.hits);
  const target = only && link(only);
  useEffect(() => {
    if (target) navigate(target, { replace: true });
  }, [target]);

  return (
    <Page title="Search" about={<Id>{request.query}</Id>}>
      <div className="card">
        <Loaded query={search} rows={3}>
          {({ hits }) => (
            <Table
              rows={hits}
              rowKey={link}
              link={link}
              columns={[
                { name: "Record", cell: (hit) => <Id>{hit.id}</Id> },
                { name: "Kind", cell: (hit) => capital(hit.kind) },
                sourceColumn,
                { name: "Matched", cell: (hit) => matches[hit.matched] ?? hit.matched },
                { name: "Now", kind: "wide", cell: (hit) => hit.kind === "license" && <LicenseNow hit={hit} /> },
              ]}
              empty={
                <Empty title="Nothing matches" icon={SearchX}>
                  <p>
                    Search takes a whole ID, not part of one. An order is found once a license is mapped to it, and an
                    email address once its license was fetched.
                  </p>
                  {request.query.startsWith("lic_") && <AskVendor licenseId={request.query} />}
                </Empty>
              }
            />
          )}
        </Loaded>
      </div>
    </Page>
  );
}

/** A license whose webhooks were all lost is unknown here until it is fetched. Then the search finds it. */
function AskVendor({ licenseId }: { licenseId: string }) {
  const { sources, several } = useSources();
  return sources.map(
    ({ name, hasApiKey }) =>
      hasApiKey && (
        <ReconcileButton
          key={name}
          source={name}
          licenseId={licenseId}
          text={several ? `Ask the vendor in ${name}` : "Ask the vendor"}
        />
      ),
  );
}

function LicenseNow({ hit }: { hit: SearchHit }) {
  const license = useApi("getLicense", { source: hit.source, licenseId: hit.id }, { poll: false }).data;
  return (
    license && (
      <>
        <Badge of={accesses[license.access]} /> {[license.productId, license.plan].filter(Boolean).join(" · ")}
      </>
    )
  );
}
