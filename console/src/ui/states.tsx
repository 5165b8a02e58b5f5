import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, CircleDashed, Info, TriangleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { hasStatus } from "../api/client";
import { sentence } from "../text/format";
import type { Tone } from "../text/words";

export function Empty({
  title,
  icon: Icon = CircleDashed,
  children,
}: {
  title: string;
  icon?: LucideIcon;
  children?: ReactNode;
}) {
  return (
    <div className="empty">
      <Icon />
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

export function Loading({ rows = 5 }: { rows?: number }) {
  return (
    <div className="loading" aria-busy>
      <span className="unseen">Loading</span>
      {Array.from({ length: rows }, (_, i) => (
        <i key={i} />
      ))}
    </div>
  );
}

export const toneIcons: Record<Tone, LucideIcon> = {
  good: CircleCheck,
  warn: TriangleAlert,
  bad: CircleAlert,
  info: Info,
  plain: Info,
};

/** The state of a record in a line or two, with what can be done about it. */
export function Notice(props: { tone: Tone; title: ReactNode; actions?: ReactNode; children?: ReactNode }) {
  const Icon = toneIcons[props.tone];
  return (
    <div className={`notice ${props.tone}`}>
      <Icon />
      <div className="notice-text">
        <strong>{props.title}</strong>
        {props.children}
      </div>
      {props.actions && <div className="actions">{props.actions}</div>}
    </div>
  );
}

export function Problem({ children }: { children: string }) {
  return (
    <p className="problem" role="alert">
      <CircleAlert /> <span>{sentence(children)}</span>
    </p>
  );
}

/** Shows a read as loading, failed or done. When a refresh fails, the last answer stays, and is marked as old. */
export function Loaded<T>({
  query,
  rows,
  children,
}: {
  query: UseQueryResult<T>;
  rows?: number;
  children: (data: T) => ReactNode;
}) {
  const { data, error } = query;
  if (data !== undefined) {
    return (
      <>
        {error && <Problem>{`${sentence(error.message)} What you see may be out of date.`}</Problem>}
        {children(data)}
      </>
    );
  }
  if (!error) return <Loading rows={rows} />;
  const title = hasStatus(error, 404)
    ? "Not found"
    : hasStatus(error, 403)
      ? "Your role may not see this"
      : "This could not be loaded";
  return (
    <div role="alert" className="failed">
      <Empty title={title} icon={CircleAlert}>
        <p>{sentence(error.message)}</p>
        <button className="button" onClick={() => void query.refetch()}>
          Try again
        </button>
      </Empty>
    </div>
  );
}
