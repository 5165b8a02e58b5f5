import { durationMs, timestampMs, type Duration } from "@bufbuild/protobuf/wkt";
import { useApi } from "../../api/queries";
import type { GetStatisticsRequest, Queue, StatisticsPoint } from "../../api/types";
import { compact, number, span, sum } from "../../text/format";
import { Tabs } from "../../ui/filters";
import { Loaded } from "../../ui/states";
import { Chart } from "./Chart";
import { countCeiling, timeCeiling } from "./scale";

const spans = [
  { value: "", text: "Hour" },
  { value: "day", text: "Day" },
  { value: "week", text: "Week" },
];

const verdicts = [
  ["accepted", "Accepted", "accent"],
  ["duplicate", "Duplicate", "plain"],
  ["quarantined", "Quarantined", "warn"],
  ["rejected", "Rejected", "bad"],
  ["unavailable", "503", "info"],
] as const;

export function Charts({ request, queues }: { request: GetStatisticsRequest; queues: Queue[] }) {
  const statistics = useApi("getStatistics", request);
  const unfinished = Number(sum(queues, (queue) => queue.waiting + queue.ready + queue.leased));
  return (
    <section className="stack tight" aria-label="Activity">
      <div className="section-head">
        <h2>Activity</h2>
        <Tabs name="span" label="Time span" look="segments" tabs={spans} />
      </div>
      <Loaded query={statistics}>{({ points }) => <ThreeCharts points={points} unfinished={unfinished} />}</Loaded>
    </section>
  );
}

function peak(values: (number | undefined)[]) {
  const known = values.filter((value) => value !== undefined);
  return known.length > 0 ? Math.max(...known) : undefined;
}

function ThreeCharts({ points, unfinished }: { points: StatisticsPoint[]; unfinished: number }) {
  const times = points.map((p) => (p.at ? timestampMs(p.at) : 0));
  const counts = { times, ceiling: countCeiling, format: number, axisFormat: compact };

  const backlog = points.map((p) => (p.backlog === undefined ? undefined : Number(p.backlog)));
  // The server samples the backlog now and then, so the step in progress may not have seen the present count.
  backlog.push(Math.max(backlog.pop() ?? 0, unfinished));
  const took = (p: StatisticsPoint, time?: Duration) => (p.done && time ? durationMs(time) : undefined);
  const means = points.map((p) => took(p, p.meanTimeToDone));
  const longest = points.map((p) => took(p, p.maxTimeToDone));
  const done = Number(sum(points, (p) => p.done));
  const mean = done ? points.reduce((total, p, i) => total + (means[i] ?? 0) * Number(p.done), 0) / done : undefined;

  return (
    <div className="charts">
      <Chart
        title="Deliveries by verdict"
        {...counts}
        bars
        series={verdicts.map(([field, name, tone]) => ({
          name,
          tone,
          values: points.map((p) => Number(p[field])),
          summary: Number(sum(points, (p) => p[field])),
        }))}
      />
      <Chart
        title="Backlog"
        {...counts}
        series={[
          { name: "Peak", tone: "accent", values: backlog, summary: peak(backlog) },
          { name: "Unfinished now", tone: "", values: [], summary: unfinished },
        ]}
      />
      <Chart
        title="Time from receipt to done"
        times={times}
        ceiling={timeCeiling}
        format={span}
        series={[
          { name: "Longest", tone: "plain", values: longest, summary: peak(longest) },
          { name: "Mean", tone: "accent", values: means, summary: mean },
        ]}
      />
    </div>
  );
}
