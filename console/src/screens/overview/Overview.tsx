import { useApi } from "../../api/queries";
import { GetStatisticsRequestSchema } from "../../api/types";
import { useFilter } from "../../app/router";
import { sum } from "../../text/format";
import { SourceFilter } from "../../ui/filters";
import { Page } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { AttentionList } from "./Attention";
import { Charts } from "./Charts";
import { SetUp } from "./SetUp";
import { Endpoints, Sources } from "./Sources";

export function OverviewScreen() {
  const request = useFilter(GetStatisticsRequestSchema);
  const query = useApi("getStatus", { source: request.source });
  return (
    <Page title="Overview" actions={<SourceFilter />}>
      <Loaded query={query}>
        {(status) => {
          const fresh = sum(status.sources, (source) => source.events) === 0n;
          return (
            <>
              {(!fresh || status.attention.length > 0) && <AttentionList status={status} />}
              {fresh ? <SetUp status={status} /> : <Charts request={request} queues={status.queues} />}
              <div className="halves">
                <Sources sources={status.sources} />
                <Endpoints endpoints={status.endpoints} />
              </div>
              <p className="colophon">
                licensehook {status.version} on {status.database === "postgres" ? "PostgreSQL" : "SQLite"} ·{" "}
                <a href="/licenses.txt">Third-party licenses</a>
              </p>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
