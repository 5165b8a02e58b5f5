import type { DescMessage } from "@bufbuild/protobuf";
import type { ComponentProps, MouseEvent } from "react";
import { parseFilter } from "../api/filter";
import { createStore } from "./store";

// Routing works on the escaped path, so that an ID may hold any character, "/" and "%" included.
const address = createStore(new URL(location.href));
addEventListener("popstate", () => address.set(new URL(location.href)));

export const useAddress = address.use;

const lastQueries = new Map<string, string>();

/** A list's address with the filters that it last had, for the way back from a record. */
export const asLastSeen = (path: string) => path + (lastQueries.get(path) ?? "");

export function navigate(to: string, { replace = false } = {}) {
  lastQueries.set(location.pathname, location.search);
  history[replace ? "replaceState" : "pushState"](null, "", to);
  address.set(new URL(location.href));
}

type Params = Record<string, string | undefined>;

/** A path with a query. Empty values are left out. */
export function href(path: string, params: Params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter((pair): pair is [string, string] => !!pair[1]));
  return query.size ? `${path}?${query.toString()}` : path;
}

/** An address with some filters changed, back on its first page. */
export const withParams = (url: URL, changes: Params) =>
  href(url.pathname, { ...Object.fromEntries(url.searchParams), page_token: "", ...changes });

export const setParams = (changes: Params) => navigate(withParams(address.get(), changes));

export const useParam = (name: string) => useAddress().searchParams.get(name) ?? "";

/** The request that the address describes. */
export const useFilter = <S extends DescMessage>(schema: S) => parseFilter(schema, useAddress().searchParams);

export const isPlainClick = (e: MouseEvent) => e.button === 0 && !(e.metaKey || e.ctrlKey || e.shiftKey || e.altKey);

export function Link({ to, children, ...rest }: { to: string } & ComponentProps<"a">) {
  const follow = (e: MouseEvent) => {
    if (!isPlainClick(e)) return;
    e.preventDefault();
    navigate(to);
  };
  return (
    <a href={to} onClick={follow} {...rest}>
      {children}
    </a>
  );
}
