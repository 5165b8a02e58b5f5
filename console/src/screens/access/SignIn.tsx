import { useMutation } from "@tanstack/react-query";
import { ApiError, hasStatus } from "../../api/client";
import { Brand } from "../../app/Frame";
import { signIn } from "../../app/session";
import { Field, formText } from "../../ui/form";
import { Problem } from "../../ui/states";

function explain(error: Error) {
  if (hasStatus(error, 401)) return "That token is wrong, expired or revoked.";
  const worker = error instanceof ApiError && error.reason === "NOT_ALLOWED";
  return worker
    ? "A worker token cannot use the console. Sign in with a viewer, operator or admin token."
    : error.message;
}

export function SignInScreen({ problem }: { problem?: string }) {
  const { mutate, error, isPending } = useMutation({ mutationFn: signIn });
  const said = error ? explain(error) : problem;
  return (
    <main className="sign-in">
      <Brand />
      <form
        className="card form"
        onSubmit={(e) => {
          e.preventDefault();
          mutate(formText(e.currentTarget)("token"));
        }}
      >
        <h1>Sign in to the console</h1>
        <Field
          name="token"
          label="Token"
          type="password"
          hint="A viewer, operator or admin token. It is exchanged for a cookie, and this page does not keep it."
          required
          pattern={String.raw`\s*[!-~]+\s*`}
          title="A token has only ASCII characters, and no spaces."
          ref={focus}
        />
        {said && <Problem>{said}</Problem>}
        <button className="button primary" disabled={isPending}>
          Sign in
        </button>
      </form>
      <p className="muted">
        Lost the admin token? Run <code>licensehook tokens recover</code> on the server.
      </p>
    </main>
  );
}

const focus = (input: HTMLInputElement | null) => input?.focus();
