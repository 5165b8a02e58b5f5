import { useMutation, useQuery } from "@tanstack/react-query";
import { hasStatus } from "../../api/client";
import { Brand } from "../../app/Frame";
import { href } from "../../app/router";
import { signIn, startSession } from "../../app/session";
import { Field, formText } from "../../ui/form";
import { Problem } from "../../ui/states";

function explain(error: Error) {
  if (hasStatus(error, 401)) return "That token is wrong, expired or revoked.";
  return error.message.endsWith("a worker's")
    ? "A worker token cannot use the console. Sign in with a viewer, support, operator or admin token."
    : error.message;
}

async function hasSingleSignOn() {
  const response = await fetch("/auth/options");
  return ((await response.json()) as { single_sign_on: boolean }).single_sign_on;
}

export function UnreachableScreen({ problem }: { problem: string }) {
  return (
    <main className="sign-in">
      <Brand />
      <div className="card form">
        <h1>The console cannot start</h1>
        <Problem>{problem}</Problem>
        <button className="button primary" onClick={() => void startSession()}>
          Try again
        </button>
      </div>
    </main>
  );
}

export function SignInScreen({ problem }: { problem?: string }) {
  const { mutate, error, isPending } = useMutation({ mutationFn: signIn });
  const singleSignOn = useQuery({ queryKey: ["/auth/options"], queryFn: hasSingleSignOn }).data;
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
        {singleSignOn && (
          <a className="button primary" href={href("/auth/start", { next: location.pathname + location.search })}>
            Use single sign-on
          </a>
        )}
        <Field
          name="token"
          label="Token"
          type="password"
          hint="Any token but a worker's. It is exchanged for a cookie, and this page does not keep it."
          required
          pattern={String.raw`\s*[!-~]+\s*`}
          title="A token has only ASCII characters, and no spaces."
          ref={focus}
        />
        {said && <Problem>{said}</Problem>}
        <button className={singleSignOn ? "button" : "button primary"} disabled={isPending}>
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
