import { useMutation } from "@tanstack/react-query";
import { X } from "lucide-react";
import { useCallback, useEffect, useId, useRef, type ReactNode } from "react";
import { hasReason } from "../api/client";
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

function closed() {
  dialog.set(null);
  if (!document.activeElement?.closest("main, nav, header"))
    document.querySelector("main")?.focus({ preventScroll: true });
}

export function Dialog({ title, children }: { title: string; children: ReactNode }) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => ref.current?.showModal(), []);
  return (
    <dialog ref={ref} aria-labelledby={id} onClose={closed}>
      <h2 id={id}>{title}</h2>
      {children}
      <button className="icon-button close" aria-label="Close" onClick={closeDialog}>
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
  const form = useRef<HTMLFormElement>(null);
  // A second click can come before the button is drawn as disabled.
  const running = useRef(false);
  // The person may have left while it ran, and may be in another dialog by now.
  const finish = (said: string, tone: "good" | "plain") => {
    if (form.current) closeDialog();
    toast(said, tone);
  };
  const action = useMutation({
    mutationFn: run,
    onSuccess: (said) => said && finish(said, "good"),
    onError: (error) => {
      if (hasReason(error, "ALREADY_SO")) finish(`Already so: ${error.message}.`, "plain");
      else if (!form.current) toast(`${title}: ${error.message}`, "bad");
    },
    onSettled: () => {
      running.current = false;
      void refreshAll();
    },
  });
  // Pressing again would do it a second time, or overwrite what a colleague did.
  const spent = hasReason(action.error, "ALREADY_DONE", "CHANGED_MEANWHILE");
  return (
    <Dialog title={title}>
      <form
        ref={form}
        className="form"
        onSubmit={(e) => {
          e.preventDefault();
          if (running.current) return;
          running.current = true;
          action.mutate(formText(e.currentTarget));
        }}
      >
        {children}
        {note !== "none" && (
          <Field
            name="note"
            label={note === "required" ? "Note" : "Note (optional)"}
            hint="Kept in the audit log, with your name."
            required={note === "required"}
          />
        )}
        {action.error && <Problem>{action.error.message}</Problem>}
        <div className="actions">
          <button type="button" className="button" onClick={closeDialog}>
            {action.isPending ? "Leave it running" : "Back"}
          </button>
          <button
            className={danger ? "button danger" : "button primary"}
            disabled={disabled || spent || action.isPending}
          >
            {action.isPending ? "Working…" : confirm}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

interface ButtonProps {
  opens: ReactNode;
  look?: string;
  needs?: "maySupport" | "mayOperate" | "mayOperateAll";
  children: ReactNode;
}

/** A button that opens an action's dialog, for those who may take the action. */
export function Action({ opens, look = "", needs = "mayOperate", children }: ButtonProps) {
  // An action often removes its own button, and the browser would then drop the focus to the top of the page.
  const keepFocus = useCallback(
    (button: HTMLButtonElement) => () => {
      if (document.activeElement === button) document.querySelector("main")?.focus({ preventScroll: true });
    },
    [],
  );
  if (!useCaller()[needs]) return null;
  return (
    <button ref={keepFocus} className={`button ${look}`} onClick={() => dialog.set(opens)}>
      {children}
    </button>
  );
}
