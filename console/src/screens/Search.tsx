import { SearchX } from "lucide-react";
import { useEffect, type ReactNode } from "react";
import { useApi } from "../api/queries";
import { SearchRequestSchema, type SearchHit } from "../api/types";
import { useLinks, useSources } from "../app/links";
import { href, navigate, useFilter, useParam } from "../app/router";
import { useCaller } from "../app/session";
import { capital } from "../text/format";
import { accesses } from "../text/words";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/states";
import { Pager, Table, useSourceColumn } from "../ui/Table";
import { Badge, Id, IdLink } from "../ui/values";
import { ReconcileButton } from "./licenses/reconcile";

const matches: Record<string, string> = {
  event_id: "Event ID",
  license_id: "License ID",
  order_id: "Order",
  customer_id: "Customer ID",
  email: "Email address",
};

/** The one page to land on. That of an event or a license leads on to its quarantine entries. */
function landing(hits: SearchHit[]): Pick<SearchHit, "kind" | "source" | "id"> | undefined {
  const main = hits.filter((hit) => hit.kind !== "quarantine");
  const [first, ...others] = main.length > 0 ? main : hits;
  if (!first || others.length === 0) return first;
  const { source, customerId } = first;
  const oneCustomer = others.every((hit) => hit.source === source && hit.customerId === customerId);
  return customerId && oneCustomer ? { kind: "customer", source, id: customerId } : undefined;
}

const kinds: Record<string, (hit: SearchHit, id: string) => boolean> = {
  inbox: (hit) => hit.kind === "event",
  licenses: (hit) => hit.matched === "license_id",
  customers: (hit, id) => hit.customerId === id,
};

/** Finds the source of a record whose link names none, where there are several. */
export function InSource({ section, id, children }: { section: string; id: string; children: ReactNode }) {
  const { sources } = useSources();
  const needed = !useParam("source") && sources.length !== 1;
  const search = useApi("search", { query: id }, { enabled: needed && sources.length > 1, poll: false, keep: false });
  const found = new Set(search.data?.hits.filter((hit) => kinds[section]?.(hit, id)).map((hit) => hit.source));
  const target =
    needed &&
    search.data &&
    (found.size === 1 ? href(location.pathname, { source: [...found][0] }) : href("/search", { query: id }));
  useEffect(() => {
    if (target) navigate(target, { replace: true });
  }, [target]);
  return needed ? <Loaded query={search}>{() => null}</Loaded> : children;
}

export function SearchScreen() {
  const request = useFilter(SearchRequestSchema);
  const search = useApi("search", request, { poll: false, keep: false });
  const { maySupport } = useCaller();
  const links = useLinks();
  const sourceColumn = useSourceColumn();
  const link = ({ kind, source, id }: Pick<SearchHit, "kind" | "source" | "id">) =>
    kind === "event" || kind === "license" || kind === "customer"
      ? links[kind](source, id)
      : `/${kind === "operation" ? "operations" : kind}/${id}`;

  const only =
    search.data && !search.isFetching && !search.data.nextPageToken && !request.pageToken && landing(search.data.hits);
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
                { name: "Customer", cell: (hit) => <IdLink kind="customer" source={hit.source} id={hit.customerId} /> },
                { name: "Now", kind: "wide", cell: (hit) => hit.kind === "license" && <LicenseNow hit={hit} /> },
              ]}
              empty={
                !maySupport && request.query.includes("@") ? (
                  <Empty title="A viewer cannot search by email address" icon={SearchX}>
                    No ID matches, and addresses were not looked at. That takes the support role.
                  </Empty>
                ) : (
                  <Empty title="Nothing matches" icon={SearchX}>
                    <p>
                      Search takes a whole ID, not part of one. An order is found once a license is mapped to it, and an
                      email address once its license was fetched.
                    </p>
                    {request.query.startsWith("lic_") && <AskVendor licenseId={request.query} />}
                  </Empty>
                )
              }
            />
          )}
        </Loaded>
        <Pager next={search.data?.nextPageToken ?? ""} />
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
