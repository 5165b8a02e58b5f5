import { durationMs } from "@bufbuild/protobuf/wkt";
import type { EndpointStatus, SourceStatus } from "../../api/types";
import { plural, span } from "../../text/format";
import { Card, Facts } from "../../ui/Page";
import { Id, Time } from "../../ui/values";
import { ReconcileAllButton, ReconcileBar } from "../licenses/reconcile";

export function Sources({ sources }: { sources: SourceStatus[] }) {
  return (
    <Card title="Sources">
      {sources.map((source) => (
        <div key={source.name} className="group">
          <div className="group-head">
            <h3>{source.name}</h3> <span className="tag">{source.environment}</span>
            <ReconcileAllButton source={source} look="small" />
          </div>
          <Facts
            of={{
              Holds: [
                plural(source.events, "event"),
                plural(source.licenses, "license"),
                plural(source.mappings, "mapping"),
              ].join(" · "),
              "Last fetch": source.hasApiKey ? (
                <Time at={source.lastFetchAt} none="None yet" />
              ) : (
                "None: it has no API key"
              ),
              "Waiting for a fetch":
                source.fetchWait &&
                `${plural(source.awaitedFetches, "license")}, for about ${span(durationMs(source.fetchWait))}`,
              "Last error": source.lastFetchError,
              "Fetches resume": source.fetchesPausedUntil && <Time at={source.fetchesPausedUntil} />,
              Reconciling: source.reconcile && <ReconcileBar progress={source.reconcile} />,
            }}
          />
        </div>
      ))}
    </Card>
  );
}

export function clockOffset(ms: number) {
  if (Math.abs(ms) < 2000) return "In step with the sender's";
  return `${span(Math.abs(ms))} ${ms > 0 ? "ahead of" : "behind"} the sender's`;
}

export function Endpoints({ endpoints }: { endpoints: EndpointStatus[] }) {
  return (
    <Card title="Endpoints">
      {endpoints.map((endpoint) => {
        const secrets = endpoint.secrets.map(
          ({ position, lastVerifiedAt }) =>
            [
              position === 1 ? "Current secret" : `Secret ${position}`,
              <>
                {lastVerifiedAt && "Last verified a delivery "}
                <Time at={lastVerifiedAt} none="Has verified no delivery" />
              </>,
            ] as const,
        );
        return (
          <div key={endpoint.name} className="group">
            <div className="group-head">
              <h3>{endpoint.name}</h3>{" "}
              {endpoint.source !== endpoint.name && <span className="tag">{endpoint.source}</span>}
            </div>
            <Facts
              of={{
                URL: <Id>{endpoint.url}</Id>,
                ...Object.fromEntries(secrets),
                "Our clock": endpoint.clockOffset && clockOffset(durationMs(endpoint.clockOffset)),
              }}
            />
          </div>
        );
      })}
    </Card>
  );
}
