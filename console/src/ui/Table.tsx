import { ChevronRight, ChevronsLeft, ListFilter } from "lucide-react";
import type { MouseEvent, ReactNode } from "react";
import { useSources } from "../app/links";
import { isPlainClick, Link, navigate, useAddress, withParams } from "../app/router";
import { Empty } from "./states";

export interface Column<T> {
  name: string;
  cell: (row: T) => ReactNode;
  /** `wide` takes the spare width and wraps; `buttons` has no visible heading. */
  kind?: "wide" | "number" | "buttons";
}

interface TableProps<T> {
  rows: T[];
  columns: (Column<T> | false)[];
  rowKey: (row: T) => string | bigint;
  /** Makes the first cell a link, and a click anywhere in the row follow it. */
  link?: (row: T) => string;
  empty?: ReactNode;
}

export function Table<T>({ rows, columns, rowKey, link, empty }: TableProps<T>) {
  if (rows.length === 0) return empty;
  const shown = columns.filter((column) => column !== false);
  const open = (row: T) => (e: MouseEvent) => {
    const onControl = e.target instanceof Element && e.target.closest("a, button");
    if (link && isPlainClick(e) && !onControl && getSelection()?.isCollapsed) navigate(link(row));
  };
  return (
    <div className="table">
      <table>
        <thead>
          <tr>
            {shown.map(({ name, kind }) => (
              <th key={name} scope="col" className={kind}>
                {kind === "buttons" ? <span className="unseen">{name}</span> : name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)} className={link && "linked"} onClick={open(row)}>
              {shown.map(({ name, kind, cell }, i) => (
                <td key={name} className={kind} data-name={name}>
                  <div>
                    {link && i === 0 ? (
                      <Link className="row-link" to={link(row)}>
                        {cell(row)}
                      </Link>
                    ) : (
                      cell(row)
                    )}
                  </div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** The column that names each row's source, where there are several. */
export function useSourceColumn(): Column<{ source: string }> | false {
  return useSources().sources.length > 1 && { name: "Source", cell: (row) => row.source };
}

/** Links to the next page and back to the first. The page is part of the address. */
export function Pager({ next }: { next: string }) {
  const address = useAddress();
  const first = !address.searchParams.has("page_token");
  if (first && !next) return null;
  return (
    <div className="pager">
      {!first && (
        <Link className="button" to={withParams(address, {})}>
          <ChevronsLeft /> Newest
        </Link>
      )}
      {next && (
        <Link className="button" to={withParams(address, { page_token: next })} onClickCapture={() => scrollTo(0, 0)}>
          Older <ChevronRight />
        </Link>
      )}
    </div>
  );
}

/** An empty list: either the filters match nothing, or, as the children say, there is nothing yet. */
export function NoRows({ title, children }: { title: string; children: ReactNode }) {
  const { search, pathname } = useAddress();
  if (!search) return <Empty title={title}>{children}</Empty>;
  return (
    <Empty title="Nothing matches these filters" icon={ListFilter}>
      <Link className="button" to={pathname}>
        Clear filters
      </Link>
    </Empty>
  );
}
