import { useApi } from "../../api/queries";
import { OperationState, type Operation } from "../../api/types";
import { capital } from "../../text/format";
import { operationStates } from "../../text/words";
import { Card, Columns, Facts, Page, Step } from "../../ui/Page";
import { Loaded, Notice } from "../../ui/states";
import { Id, IdLink, None, Time } from "../../ui/values";
import { orderLine } from "../licenses/mapping";
import { ResolveButton } from "./actions";

export function OperationScreen({ id }: { id: bigint }) {
  const query = useApi("getOperation", { id });
  return (
    <Page title="Operation" recordId={id} back={["Operations", "/operations"]}>
      <Loaded query={query}>{(operation) => <OperationRecord op={operation} />}</Loaded>
    </Page>
  );
}

function OperationRecord({ op }: { op: Operation }) {
  const { name, tone, means } = operationStates[op.state];
  const facts = (
    <Card title="Operation">
      <Facts
        of={{
          Effect: <Id>{op.effect}</Id>,
          Reference: op.reference ? <Id>{op.reference}</Id> : <None>None: it happens once</None>,
          License: <IdLink kind="license" source={op.source} id={op.licenseId} />,
          Order: <Id>{orderLine(op)}</Id>,
          Source: op.source,
          Idempotent: op.idempotent ? "Yes" : "No",
          Begun: <Time at={op.createdAt} as="both" />,
          "Hold ends": op.state === OperationState.HELD && <Time at={op.heldUntil} as="both" />,
        }}
      />
    </Card>
  );
  const steps = op.steps.map((step, i) => (
    <Step
      key={i}
      tone={i === op.steps.length - 1 ? tone : "plain"}
      when={<Time at={step.at} as="clock" />}
      head={
        <>
          <strong>{capital(step.what)}</strong>{" "}
          {step.actor && (
            <None>
              by <bdi>{step.actor}</bdi>
            </None>
          )}
        </>
      }
    >
      {step.note && <pre>{step.note}</pre>}
    </Step>
  ));
  return (
    <>
      <Notice tone={tone} title={name} actions={<ResolveButton operation={op} look="primary" />}>
        <p>{means}</p>
      </Notice>
      <Columns side={facts}>
        <Card title="History">
          <ol className="steps">{steps.reverse()}</ol>
        </Card>
        {op.result && (
          <Card title="Result">
            <pre className="inset">{op.result}</pre>
          </Card>
        )}
      </Columns>
    </>
  );
}
