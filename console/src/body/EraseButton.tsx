import { Action, ActionDialog } from "../ui/Dialog";

/** Erases one body, for personal data that belongs to no license. */
export function EraseButton({ erase }: { erase: (note: string) => Promise<{ bodies: bigint }> }) {
  const ask = (
    <ActionDialog
      title="Erase this body"
      confirm="Erase for good"
      note="required"
      danger
      run={async (text) => ((await erase(text("note"))).bodies ? "Body erased." : "The body was already gone.")}
    >
      <p>Its ID and hash stay, so a repeat is still recognized. It can then no longer be replayed or released.</p>
    </ActionDialog>
  );
  return (
    <Action look="small quiet" opens={ask}>
      Erase body
    </Action>
  );
}
