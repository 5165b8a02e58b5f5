import { useId, type ComponentProps } from "react";
import { useSources } from "../app/links";

/** Gives a submitted field's text, without the spaces that come with pasting. */
export type FormText = (name: string) => string;

export function formText(form: HTMLFormElement): FormText {
  const data = new FormData(form);
  return (name) => ((data.get(name) ?? "") as string).trim();
}

export function Field({ label, hint, ...input }: { label: string; hint?: string } & ComponentProps<"input">) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        aria-describedby={hint && `${id}-hint`}
        autoComplete="off"
        spellCheck={false}
        pattern={input.required ? String.raw`.*\S.*` : undefined}
        {...input}
      />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

export function TextArea({ label, ...area }: { label: string } & ComponentProps<"textarea">) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <textarea id={id} rows={2} {...area} />
    </div>
  );
}

type SelectProps = { label: string; options: [value: string | number, text: string][] } & ComponentProps<"select">;

export function SelectField({ label, options, ...select }: SelectProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <select id={id} {...select}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

/** Asks for the source only where there is a choice. */
export function SourceField() {
  const { sources } = useSources();
  if (sources.length < 2) return null;
  const options = sources.map((s): [string, string] => [s.name, `${s.name} (${s.environment})`]);
  return <SelectField label="Source" name="source" required options={[["", "Choose one"], ...options]} />;
}

interface ChoicesProps<T> {
  label: string;
  options: { value: T; name: string; means: string }[];
  value: T | undefined;
  onChange: (value: T) => void;
}

export function Choices<T extends number>({ label, options, value, onChange }: ChoicesProps<T>) {
  const group = useId();
  return (
    <fieldset className="choices">
      <legend>{label}</legend>
      {options.map((option) => (
        <label key={option.value}>
          <input
            type="radio"
            name={group}
            required
            checked={option.value === value}
            onChange={() => onChange(option.value)}
          />
          <strong>{option.name}</strong> <small>{option.means}</small>
        </label>
      ))}
    </fieldset>
  );
}
