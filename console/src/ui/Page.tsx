import { ChevronLeft } from "lucide-react";
import { useEffect, useId, type ReactNode } from "react";
import { asLastSeen, Link } from "../app/router";
import { CopyButton, Id } from "./values";

interface PageProps {
  title: string;
  /** The title is a vendor's ID. */
  isId?: boolean;
  /** Our own ID of the record, which the command line takes. */
  recordId?: bigint;
  about?: ReactNode;
  back?: [name: string, to: string];
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, isId, recordId, about, back, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · licensehook`;
  }, [title]);
  return (
    <div className="page">
      <div className="page-head">
        <div className="page-title">
          {back && (
            <Link className="back" to={asLastSeen(back[1])}>
              <ChevronLeft /> {back[0]}
            </Link>
          )}
          <div className="title-line">
            <h1>{isId ? <Id>{title}</Id> : title}</h1>
            {!!recordId && <code className="muted">{recordId.toString()}</code>}
            {(isId || !!recordId) && <CopyButton text={recordId?.toString() ?? title} what="ID" />}
          </div>
          {about && <p className="muted">{about}</p>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

export function Card({ title, actions, children }: { title: string; actions?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <div className="card-head">
        <h2 id={id}>{title}</h2>
        {actions && <div className="actions">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

/** A wide column, and a narrow one beside it. */
export function Columns({ side, children }: { side: ReactNode; children: ReactNode }) {
  return (
    <div className="columns">
      <div className="stack">{children}</div>
      <div className="stack">{side}</div>
    </div>
  );
}

/** Named values. Those that are false, empty or undefined are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          !!value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** One entry of an `<ol className="steps">`. */
export function Step({
  tone,
  head,
  when,
  children,
}: {
  tone: string;
  head: ReactNode;
  when: ReactNode;
  children?: ReactNode;
}) {
  return (
    <li>
      <span className={`dot ${tone}`} />
      <div className="step-head">{head}</div>
      <span className="muted step-when">{when}</span>
      {children && <div className="step-more">{children}</div>}
    </li>
  );
}
