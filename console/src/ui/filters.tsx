// Controls that keep their value in the address, under the name of the request's field.
import { useRef, useState, type ReactNode } from "react";
import { useSources } from "../app/links";
import { Link, setParams, useAddress, useParam, withParams } from "../app/router";
import { minute, number } from "../text/format";
import { toast } from "./Toast";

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

/** Runs once a click that is under way has landed. A change before that would move or replace what is being clicked. */
function afterClick(run: () => void) {
  if (document.querySelector(":active")) addEventListener("pointerup", () => setTimeout(run), { once: true });
  else run();
}

interface InputProps extends FilterProps {
  placeholder: string;
  value: string;
  /** Gives undefined for text that means nothing. */
  toParam: (text: string) => string | undefined;
}

/** Applies on Enter or on leaving the field, so that half an ID makes no request and no history entry. */
function InputFilter({ name, label, placeholder, value, toParam }: InputProps) {
  const [draft, setDraft] = useState<string>();
  const input = useRef<HTMLInputElement>(null);
  const apply = () => {
    // The click may have led to another screen.
    if (draft === undefined || !input.current) return;
    const param = draft.trim() && toParam(draft.trim());
    if (param === undefined) toast(`${label} was not applied: write it as ${placeholder}.`, "bad");
    else if (draft !== value) setParams({ [name]: param });
    setDraft(undefined);
  };
  return (
    <label className={value ? "filter set" : "filter"}>
      <span>{label}</span>
      <input
        ref={input}
        value={draft ?? value}
        placeholder={placeholder}
        spellCheck={false}
        onChange={(e) => setDraft(e.target.value)}
        onBlur={() => afterClick(apply)}
        onKeyDown={(e) => e.key === "Enter" && apply()}
      />
    </label>
  );
}

export function TextFilter(props: FilterProps) {
  return <InputFilter {...props} placeholder="Any" value={useParam(props.name)} toParam={(text) => text} />;
}

const localText = (at: Date) =>
  Number.isNaN(at.getTime())
    ? ""
    : new Date(at.getTime() - at.getTimezoneOffset() * minute).toISOString().slice(0, 16).replace("T", " ");

function timeParam(text: string) {
  const [, day, time = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d))?$/.exec(text) ?? [];
  const at = new Date(`${day}T${time}`);
  return day && localText(at).startsWith(day) ? at.toISOString() : undefined;
}

/**
 * Shows the browser's local time, and keeps UTC in the address so that a shared link means the same.
 * It is plain text, because the browser's own control hides a date that has no time yet.
 */
export function TimeFilter(props: FilterProps) {
  const value = localText(new Date(useParam(props.name)));
  return <InputFilter {...props} placeholder="YYYY-MM-DD hh:mm" value={value} toParam={timeParam} />;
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
