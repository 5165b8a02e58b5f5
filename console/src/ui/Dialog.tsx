import { useMutation } from "@tanstack/react-query";
import { X } from "lucide-react";
import { useEffect, useId, useRef, type ReactNode } from "react";
import { refreshAll } from "../api/queries";
import { useCaller } from "../app/session";
import { createStore } from "../app/store";
import { Field, formText, type FormText } from "./form";
import { Problem } from "./states";
import { toast } from "./Toast";

/** The open dialog. It lives outside the screen, so that a refresh which removes its row loses no typing. */
export const dialog = createStore<ReactNode>(null);

/** Closes through the browser, which gives the focus back to the button that opened the dialog. */
export const closeDialog = () => document.querySelector("dialog")?.close();

export function Dialog({ title, busy, children }: { title: string; busy?: boolean; children: ReactNode }) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => ref.current?.showModal(), []);
  return (
    <dialog
      ref={ref}
      aria-labelledby={id}
      onClose={() => dialog.set(null)}
      onCancel={(e) => busy && e.preventDefault()}
    >
      <h2 id={id}>{title}</h2>
      {children}
      <button className="icon-button close" aria-label="Close" disabled={busy} onClick={closeDialog}>
        <X />
      </button>
    </dialog>
  );
}

interface ActionProps {
  title: string;
  confirm: string;
  note?: "optional" | "required" | "none";
  danger?: boolean;
  disabled?: boolean;
  /** Does it, and says what was done; or shows another dialog, and says nothing. */
  run: (text: FormText) => Promise<string | undefined>;
  children: ReactNode;
}

/** Asks before an action, takes its note, and keeps the form if the server refuses. */
export function ActionDialog({ title, confirm, note = "optional", danger, disabled, run, children }: ActionProps) {
  const action = useMutation({
    mutationFn: run,
    onSuccess: (said) => {
      if (!said) return;
      closeDialog();
      toast(said);
    },
    onSettled: () => void refreshAll(),
  });
  return (
    <Dialog title={title} busy={action.isPending}>
      <form
        className="form"
        onSubmit={(e) => {
          e.preventDefault();
          action.mutate(formText(e.currentTarget));
        }}
      >
        {children}
        {note !== "none" && (
          <Field
            name="note"
            label={note === "required" ? "Note" : "Note (optional)"}
            hint="Kept in the audit log, with your token's name."
            required={note === "required"}
          />
        )}
        {action.error && <Problem>{action.error.message}</Problem>}
        <div className="actions">
          <button type="button" className="button" disabled={action.isPending} onClick={closeDialog}>
            Back
          </button>
          <button className={danger ? "button danger" : "button primary"} disabled={disabled || action.isPending}>
            {action.isPending ? "Working…" : confirm}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

/** A button that opens an action's dialog. Viewers get none. */
export function Action({ opens, look = "", children }: { opens: ReactNode; look?: string; children: ReactNode }) {
  if (!useCaller().mayOperate) return null;
  return (
    <button className={`button ${look}`} onClick={() => dialog.set(opens)}>
      {children}
    </button>
  );
}
