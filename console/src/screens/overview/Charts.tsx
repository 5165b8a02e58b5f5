import { durationMs, timestampMs, type Duration } from "@bufbuild/protobuf/wkt";
import { useApi } from "../../api/queries";
import type { GetStatisticsRequest, StatisticsPoint } from "../../api/types";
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

export function Charts({ request }: { request: GetStatisticsRequest }) {
  const statistics = useApi("getStatistics", request);
  return (
    <section className="stack tight" aria-label="Activity">
      <div className="section-head">
        <h2>Activity</h2>
        <Tabs name="span" label="Time span" look="segments" tabs={spans} />
      </div>
      <Loaded query={statistics}>{({ points }) => <ThreeCharts points={points} />}</Loaded>
    </section>
  );
}

function peak(values: (number | undefined)[]) {
  const known = values.filter((value) => value !== undefined);
  return known.length > 0 ? Math.max(...known) : undefined;
}

function ThreeCharts({ points }: { points: StatisticsPoint[] }) {
  const times = points.map((p) => (p.at ? timestampMs(p.at) : 0));
  const counts = { times, ceiling: countCeiling, format: number, axisFormat: compact };

  const backlog = points.map((p) => (p.backlog === undefined ? undefined : Number(p.backlog)));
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
        series={[{ name: "Most unfinished items", tone: "accent", values: backlog, summary: peak(backlog) }]}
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
