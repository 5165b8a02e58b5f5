import { durationFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import { useState } from "react";
import { call } from "../../api/client";
import { useApi } from "../../api/queries";
import { ListTokensRequestSchema, Role, type Token } from "../../api/types";
import { useSources } from "../../app/links";
import { useFilter } from "../../app/router";
import { useCaller } from "../../app/session";
import { day, hour } from "../../text/format";
import { roles } from "../../text/words";
import { Action, ActionDialog, closeDialog, Dialog, dialog } from "../../ui/Dialog";
import { Choices, Field, SelectField } from "../../ui/form";
import { Page } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { NoRows, Pager, Table } from "../../ui/Table";
import { Badge, None, Snippet, Time, useNow } from "../../ui/values";

const states = {
  active: { name: "Active", tone: "good" },
  expired: { name: "Expired", tone: "plain" },
  revoked: { name: "Revoked", tone: "plain" },
} as const;

export function TokensScreen() {
  const query = useApi("listTokens", useFilter(ListTokensRequestSchema));
  const { caller, isAdmin } = useCaller();
  const now = useNow();
  const state = (t: Token) =>
    t.revokedAt ? "revoked" : t.expiresAt && timestampMs(t.expiresAt) <= now ? "expired" : "active";
  const scope = (t: Token) =>
    [t.source && `source ${t.source}`, ...t.queues.map((queue) => `queue ${queue}`)].filter(Boolean).join(", ");
  const name = (t: Token) => (
    <>
      <bdi>{t.name}</bdi> {t.id === caller?.id && <span className="tag">you</span>}
    </>
  );
  const create = isAdmin && (
    <Action look="primary" opens={<Create />}>
      Create token
    </Action>
  );
  return (
    <Page title="Tokens" about="Who may call the API and sign in here. Only hashes are stored." actions={create}>
      <div className="card">
        <Loaded query={query}>
          {({ tokens, nextPageToken }) => (
            <>
              <Table
                rows={tokens}
                rowKey={(t) => t.id}
                columns={[
                  { name: "Name", cell: name },
                  { name: "Role", cell: (t) => roles[t.role].name },
                  { name: "State", cell: (t) => <Badge of={states[state(t)]} /> },
                  { name: "Bound to", kind: "wide", cell: (t) => scope(t) || <None /> },
                  { name: "Made", kind: "number", cell: (t) => <Time at={t.createdAt} /> },
                  { name: "Last used", kind: "number", cell: (t) => <Time at={t.lastUsedAt} none="Never" /> },
                  { name: "Expires", kind: "number", cell: (t) => <Time at={t.expiresAt} none="Never" /> },
                  {
                    name: "Actions",
                    kind: "buttons",
                    cell: (t) => state(t) === "active" && <TokenButtons token={t} own={t.id === caller?.id} />,
                  },
                ]}
                empty={
                  <NoRows title="No tokens yet">
                    Give each person and each service a token of its own, so that the audit log names them.
                  </NoRows>
                }
              />
              <Pager next={nextPageToken} />
            </>
          )}
        </Loaded>
      </div>
    </Page>
  );
}

const periods: [number, string][] = [
  [hour, "In an hour"],
  [day, "In a day"],
  [7 * day, "In a week"],
  [30 * day, "In 30 days"],
  [365 * day, "In a year"],
];

const period = (ms: string) => (ms ? durationFromMs(Number(ms)) : undefined);

const roleChoices = [Role.VIEWER, Role.SUPPORT, Role.WORKER, Role.OPERATOR, Role.ADMIN].map((value) => ({
  value,
  ...roles[value],
}));

function Create() {
  const [role, setRole] = useState<Role>(Role.VIEWER);
  const { sources } = useSources();
  return (
    <ActionDialog
      title="Create a token"
      confirm="Create"
      note="none"
      run={async (text) => {
        const queues = text("queues").match(/[^\s,]+/g) ?? [];
        const { secret } = await call("createToken", {
          name: text("name"),
          role,
          source: text("source"),
          queues,
          lifetime: period(text("lifetime")),
        });
        dialog.set(<Secret secret={secret} />);
        return undefined;
      }}
    >
      <Field name="name" label="Name" hint="Who or what will use it. The audit log shows this." required />
      <Choices label="Role" options={roleChoices} value={role} onChange={setRole} />
      {role === Role.WORKER && (
        <Field name="queues" label="Only these queues (optional)" hint="Names, separated by commas." />
      )}
      <div className="pair">
        <SelectField name="lifetime" label="Expires" options={[["", "Never"], ...periods]} />
        {role !== Role.ADMIN && (
          <SelectField
            name="source"
            label="Source"
            options={[["", "All"], ...sources.map(({ name }): [string, string] => [name, name])]}
          />
        )}
      </div>
    </ActionDialog>
  );
}

function Secret({ secret }: { secret: string }) {
  return (
    <Dialog title="Copy the token now">
      <div className="form">
        <p>It is shown this once. If it is lost, revoke it and create another.</p>
        <Snippet text={secret} what="token" />
        <div className="actions">
          <button className="button primary" onClick={closeDialog}>
            Done
          </button>
        </div>
      </div>
    </Dialog>
  );
}

function TokenButtons({ token: { id, name }, own }: { token: Token; own: boolean }) {
  const warning = own && <strong>You are signed in with this token.</strong>;
  const expire = (
    <ActionDialog
      title={`Set when ${name} expires`}
      confirm="Set expiry"
      run={(text) =>
        call("expireToken", { id, after: period(text("after")), note: text("note") }).then(() => "Expiry set.")
      }
    >
      <p>It works until then, which gives you time to hand out a new one. {warning}</p>
      <SelectField name="after" label="Expires" options={[...periods, ["", "Now"]]} />
    </ActionDialog>
  );
  const revoke = (
    <ActionDialog
      title={`Revoke ${name}`}
      confirm="Revoke"
      danger
      run={(text) => call("revokeToken", { id, note: text("note") }).then(() => `Revoked ${name}.`)}
    >
      <p>The token and its sign-ins stop working now, for good. {warning}</p>
    </ActionDialog>
  );
  return (
    <>
      <Action look="small quiet" opens={expire}>
        Expire
      </Action>
      <Action look="small quiet" opens={revoke}>
        Revoke
      </Action>
    </>
  );
}
