import { ArrowRight } from "lucide-react";
import { call } from "../../api/client";
import { AttentionKind as Kind, type Attention, type Status } from "../../api/types";
import { Link } from "../../app/router";
import { useCaller } from "../../app/session";
import { capital, sentence } from "../../text/format";
import { Action, ActionDialog } from "../../ui/Dialog";
import { Card, Facts } from "../../ui/Page";
import { Notice, toneIcons } from "../../ui/states";
import { Time } from "../../ui/values";

/** The button to the page where trouble is dealt with. Without such a page, it has none. */
function buttonText({ kind, link }: Attention) {
  if (kind === Kind.DEAD_WORK) return "See dead work";
  const page = /^\/(\w+)/.exec(link)?.[1];
  return page && `See ${page}`;
}

export function AttentionList({ status }: { status: Status }) {
  const { mayOperateAll } = useCaller();
  if (status.attention.length === 0) return <Notice tone="good" title="Nothing needs attention" />;
  return (
    <Card title="Needs attention">
      <ul className="attention">
        {status.attention.map((item) => {
          const tone = item.critical ? "bad" : "warn";
          const Icon = toneIcons[tone];
          const go = buttonText(item);
          return (
            <li key={`${item.kind}/${item.source}/${item.subject}`} className={tone}>
              <Icon />
              <div>
                <h3>
                  {capital(item.title)} {item.critical && <span className="badge bad">Critical</span>}{" "}
                  {status.sources.length > 1 && item.source && <span className="tag">{item.source}</span>}
                </h3>
                <p className="muted">{sentence(item.cause)}</p>
              </div>
              <p className="next">
                <span className="muted">Next:</span> {sentence(item.nextStep)}
              </p>
              <div className="actions">
                {item.kind === Kind.RESTORE_UNCONFIRMED && mayOperateAll && (
                  <Action look="small primary" opens={<ConfirmRestore status={status} />}>
                    Confirm restore
                  </Action>
                )}
                {go && (
                  <Link className="button small" to={item.link}>
                    {go} <ArrowRight />
                  </Link>
                )}
              </div>
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

function ConfirmRestore({ status }: { status: Status }) {
  return (
    <ActionDialog
      title="Confirm the restore"
      confirm="Confirm and resume work"
      note="required"
      run={(text) => call("confirmRestore", { note: text("note") }).then(() => "Restore confirmed. Work goes on.")}
    >
      <Facts of={{ "Backup taken": <Time at={status.restoredFrom} as="both" /> }} />
      <p>
        This database knows of no effect performed since then. Once you confirm, workers get leases again and would
        repeat those effects.
      </p>
      <p>
        First record each one under <Link to="/operations">Operations</Link>, with “Record an effect”.
      </p>
    </ActionDialog>
  );
}
