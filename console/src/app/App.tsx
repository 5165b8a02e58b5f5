import { Component, type ComponentType, type ReactNode } from "react";
import { AuditScreen } from "../screens/access/Audit";
import { SignInScreen, UnreachableScreen } from "../screens/access/SignIn";
import { TokensScreen } from "../screens/access/Tokens";
import { CustomerScreen } from "../screens/customers/Customer";
import { EventScreen } from "../screens/inbox/Event";
import { InboxScreen } from "../screens/inbox/Inbox";
import { LicenseScreen } from "../screens/licenses/License";
import { LicensesScreen } from "../screens/licenses/Licenses";
import { MappingsScreen } from "../screens/licenses/Mappings";
import { OperationScreen } from "../screens/operations/Operation";
import { OperationsScreen } from "../screens/operations/Operations";
import { OverviewScreen } from "../screens/overview/Overview";
import { EntryScreen } from "../screens/quarantine/Entry";
import { QuarantineScreen } from "../screens/quarantine/Quarantine";
import { InSource, SearchScreen } from "../screens/Search";
import { WorkScreen } from "../screens/work/Work";
import { WorkItemScreen } from "../screens/work/WorkItem";
import { Page } from "../ui/Page";
import { Empty } from "../ui/states";
import { Frame } from "./Frame";
import { Link, useAddress } from "./router";
import { session } from "./session";

const lists = new Map<string, ComponentType>([
  ["", OverviewScreen],
  ["search", SearchScreen],
  ["inbox", InboxScreen],
  ["work", WorkScreen],
  ["quarantine", QuarantineScreen],
  ["operations", OperationsScreen],
  ["licenses", LicensesScreen],
  ["mappings", MappingsScreen],
  ["tokens", TokensScreen],
  ["audit", AuditScreen],
]);

const byVendorId = new Map<string, ComponentType<{ id: string }>>([
  ["inbox", EventScreen],
  ["licenses", LicenseScreen],
  ["customers", CustomerScreen],
]);

const byNumber = new Map<string, ComponentType<{ id: bigint }>>([
  ["work", WorkItemScreen],
  ["quarantine", EntryScreen],
  ["operations", OperationScreen],
]);

function screenAt(pathname: string) {
  const [, section = "", id, ...rest] = pathname.split("/");
  if (rest.length > 0) return undefined;
  const List = lists.get(section);
  if (!id) return List && <List />;
  const Named = byVendorId.get(section);
  if (Named) {
    const name = decodeURIComponent(id);
    return (
      <InSource key={id} section={section} id={name}>
        <Named id={name} />
      </InSource>
    );
  }
  const Numbered = byNumber.get(section);
  return Numbered && /^[1-9]\d{0,17}$/.test(id) ? <Numbered key={id} id={BigInt(id)} /> : undefined;
}

function Screen() {
  return (
    screenAt(useAddress().pathname) ?? (
      <DeadEnd title="No such page" to="/" cause="The console has nothing at this address." />
    )
  );
}

function DeadEnd({ title, cause, to }: { title: string; cause: string; to: string }) {
  return (
    <Page title={title}>
      <div className="card">
        <Empty title={cause}>
          <Link className="button" to={to}>
            {to === "/" ? "Go to the overview" : "Start again without filters"}
          </Link>
        </Empty>
      </div>
    </Page>
  );
}

interface Guarded {
  address: URL;
  error?: Error;
}

/** Keeps the frame standing when a screen throws, as it does on a mistyped filter. */
class Guard extends Component<{ address: URL; children: ReactNode }, Guarded> {
  state: Guarded = { address: this.props.address };

  static getDerivedStateFromError = (error: Error) => ({ error });

  static getDerivedStateFromProps = ({ address }: Guarded, state: Guarded) =>
    address === state.address ? null : { address, error: undefined };

  render() {
    const { address, error } = this.state;
    if (!error) return this.props.children;
    return (
      <DeadEnd title="This page cannot be shown" cause={error.message} to={address.search ? address.pathname : "/"} />
    );
  }
}

export function App() {
  const now = session.use();
  const address = useAddress();
  if (now.state === "checking") return null;
  if (now.state === "unreachable") return <UnreachableScreen problem={now.problem} />;
  if (now.state === "out") return <SignInScreen problem={now.problem} />;
  return (
    <Frame key={`${now.caller.id} ${now.caller.name}`}>
      <Guard address={address}>
        <Screen />
      </Guard>
    </Frame>
  );
}
