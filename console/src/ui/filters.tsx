// Controls that keep their value in the address, under the name of the request's field.
import { useState, type ReactNode } from "react";
import { useSources } from "../app/links";
import { Link, setParams, useAddress, useParam, withParams } from "../app/router";
import { minute, number } from "../text/format";

interface FilterProps {
  name: string;
  label: string;
}

export function Filters({ actions, children }: { actions?: ReactNode; children: ReactNode }) {
  const { search, pathname } = useAddress();
  return (
    <div className="filters">
      <SourceFilter />
      {children}
      {search && (
        <Link className="button quiet" to={pathname}>
          Clear
        </Link>
      )}
      {actions && <div className="actions">{actions}</div>}
    </div>
  );
}

export function SourceFilter() {
  const { sources } = useSources();
  return (
    sources.length > 1 && <SelectFilter name="source" label="Source" options={sources.map((s) => [s.name, s.name])} />
  );
}

export function SelectFilter({ name, label, options }: FilterProps & { options: [value: string, text: string][] }) {
  const value = useParam(name);
  const listed = !value || options.some(([v]) => v === value);
  return (
    <label className={value ? "filter set" : "filter"}>
      <span>{label}</span>
      <select value={value} onChange={(e) => setParams({ [name]: e.target.value })}>
        <option value="">Any</option>
        {!listed && <option>{value}</option>}
        {options.map(([v, text]) => (
          <option key={v} value={v}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

interface InputProps extends FilterProps {
  type: string;
  value: string;
  toParam: (text: string) => string;
}

/** Applies on Enter or on leaving the field, so that half an ID makes no request and no history entry. */
function InputFilter({ name, label, type, value, toParam }: InputProps) {
  const [draft, setDraft] = useState<string>();
  const apply = () => {
    if (draft !== undefined && draft !== value) setParams({ [name]: draft && toParam(draft) });
    setDraft(undefined);
  };
  return (
    <label className={value ? "filter set" : "filter"}>
      <span>{label}</span>
      <input
        type={type}
        value={draft ?? value}
        max={type === "text" ? undefined : "9999-12-30T23:59"}
        placeholder="Any"
        spellCheck={false}
        onChange={(e) => setDraft(e.target.value)}
        onBlur={apply}
        onKeyDown={(e) => e.key === "Enter" && apply()}
      />
    </label>
  );
}

export function TextFilter(props: FilterProps) {
  return <InputFilter {...props} type="text" value={useParam(props.name)} toParam={(text) => text.trim()} />;
}

/** Shows the browser's local time, and keeps UTC in the address so that a shared link means the same. */
export function TimeFilter(props: FilterProps) {
  const at = new Date(useParam(props.name));
  const local = new Date(at.getTime() - at.getTimezoneOffset() * minute);
  const value = Number.isNaN(at.getTime()) ? "" : local.toISOString().slice(0, 16);
  return (
    <InputFilter {...props} type="datetime-local" value={value} toParam={(text) => new Date(text).toISOString()} />
  );
}

export interface Tab {
  value: string;
  text: string;
  count?: bigint;
}

export function Tabs({ name, label, tabs, look = "tabs" }: FilterProps & { tabs: Tab[]; look?: "tabs" | "segments" }) {
  const address = useAddress();
  const current = useParam(name);
  return (
    <nav className={look} aria-label={label}>
      {tabs.map(({ value, text, count }) => (
        <Link key={value} to={withParams(address, { [name]: value })} aria-current={value === current || undefined}>
          {text} {!!count && <span className="count">{number(count)}</span>}
        </Link>
      ))}
    </nav>
  );
}
