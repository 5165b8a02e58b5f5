import { useEffect, useRef, useState } from "react";
import { clockTime, day, dayAndMonth } from "../../text/format";
import { linePath, roundTimes } from "./scale";

export interface Series {
  name: string;
  tone: string;
  /** One per step; undefined where nothing was measured. */
  values: (number | undefined)[];
  /** What the legend shows while no step is picked. */
  summary: number | undefined;
}

interface ChartProps {
  title: string;
  /** When each step starts. */
  times: number[];
  series: Series[];
  /** Stacked bars instead of lines. */
  bars?: boolean;
  ceiling: (max: number) => number;
  format: (value: number) => string;
  axisFormat?: (value: number) => string;
}

const [height, top, bottom, left] = [132, 8, 22, 46];

function useWidth() {
  const ref = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(300);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setWidth(entry.contentRect.width));
    if (ref.current) observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, width] as const;
}

/** A chart whose legend reads out the step under the pointer, or the one picked with the arrow keys. */
export function Chart({ title, times, series, bars, ceiling, format, axisFormat = format }: ChartProps) {
  const [ref, width] = useWidth();
  const [picked, pick] = useState<number>();

  const stack = (i: number, upTo: number) => series.slice(0, upTo).reduce((total, s) => total + (s.values[i] ?? 0), 0);
  const peaks = bars
    ? times.map((_, i) => stack(i, series.length))
    : series.flatMap((s) => s.values.map((v) => v ?? 0));
  const max = ceiling(Math.max(0, ...peaks));
  const step = Math.max(0, width - left) / times.length;
  const x = (i: number) => left + (i + 0.5) * step;
  const y = (value: number) => top + (height - top - bottom) * (1 - value / max);

  const overDays = (times.at(-1) ?? 0) - (times[0] ?? 0) > 2 * day;
  const labels = roundTimes(times).filter((i) => x(i) < width - 12);
  const moment = (i: number) => `${dayAndMonth(times[i] ?? 0)}, ${clockTime(times[i] ?? 0)}`;
  const show = (value?: number) => (value === undefined ? "–" : format(value));
  const slider = picked ?? times.length - 1;

  return (
    <div className="card chart">
      <div className="chart-head">
        <h3>{title}</h3>
        {picked !== undefined && <span className="muted">{moment(picked)}</span>}
      </div>
      <ul className="legend">
        {series.map((s) => (
          <li key={s.name} className={s.tone}>
            <span className="legend-name">{s.name}</span>{" "}
            <strong>{show(picked === undefined ? s.summary : s.values[picked])}</strong>
          </li>
        ))}
      </ul>
      <div
        ref={ref}
        className="plot"
        onPointerLeave={() => pick(undefined)}
        onPointerMove={(e) => {
          const i = Math.floor((e.clientX - e.currentTarget.getBoundingClientRect().left - left) / step);
          pick(i >= 0 && i < times.length ? i : undefined);
        }}
      >
        <svg width="100%" height={height} aria-hidden>
          {[0, max / 2, max].map((value) => (
            <g key={value}>
              <line className="grid" x1={left} x2={width} y1={y(value)} y2={y(value)} />
              <text x={left - 8} y={y(value) + 4} textAnchor="end">
                {value ? axisFormat(value) : 0}
              </text>
            </g>
          ))}
          {labels.map((i) => (
            <text key={i} x={x(i)} y={height - 4} textAnchor="middle">
              {(overDays ? dayAndMonth : clockTime)(times[i] ?? 0)}
            </text>
          ))}
          {picked !== undefined && (
            <rect className="picked" x={x(picked) - step / 2} y={top} width={step} height={y(0) - top} />
          )}
          {series.map(({ name, tone, values }, n) => {
            const bar = (value: number | undefined, i: number) =>
              value ? `M${x(i)},${y(stack(i, n))}V${y(stack(i, n + 1))}` : "";
            if (bars) return <path key={name} className={tone} strokeWidth={step * 0.7} d={values.map(bar).join("")} />;
            const points = values.map((value, i): [number, number] | undefined =>
              value === undefined ? undefined : [x(i), y(value)],
            );
            const lone = points.map((point, i) => (points[i - 1] || points[i + 1] ? undefined : point));
            return (
              <g key={name} className={`${tone} curve`}>
                <path strokeWidth={1.75} d={linePath(points)} />
                <path strokeWidth={5} d={linePath(lone)} />
              </g>
            );
          })}
        </svg>
        <input
          className="unseen"
          type="range"
          max={times.length - 1}
          value={slider}
          aria-label={`${title}, by time`}
          aria-valuetext={`${moment(slider)}: ${series.map((s) => `${s.name} ${show(s.values[slider])}`).join(", ")}`}
          onChange={(e) => pick(e.target.valueAsNumber)}
          onFocus={() => pick(slider)}
          onBlur={() => pick(undefined)}
        />
      </div>
    </div>
  );
}
