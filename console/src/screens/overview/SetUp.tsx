import type { Status } from "../../api/types";
import { Card } from "../../ui/Page";
import { Snippet } from "../../ui/values";

const shellWord = (text: string) => (/^[\w./:-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`);

export function SetUp({ status: { endpoints, sources } }: { status: Status }) {
  const environment = (source: string) => sources.find((s) => s.name === source)?.environment ?? "";
  return (
    <Card title="Receive your first event">
      <ol className="set-up">
        <li>
          <h3>Give KDPika the endpoint URL</h3>
          <p className="muted">
            It posts only to a public HTTPS address. Behind a proxy, give it the proxy's address with the same path.
          </p>
          {endpoints.map(({ name, url }) => (
            <Snippet key={name} text={url} what={`the URL of ${name}`} />
          ))}
        </li>
        <li>
          <h3>Send a test event</h3>
          <p className="muted">
            Run it in a shell where LICENSEHOOK_SECRET or LICENSEHOOK_SECRET_FILE gives the endpoint's signing secret,
            as it does for the server. The event is made up, and is stored like any other.
          </p>
          {endpoints.map(({ name, url, source }) => (
            <Snippet
              key={name}
              text={`licensehook send --url ${shellWord(url)} --environment ${environment(source)}`}
              what={`the test command for ${name}`}
            />
          ))}
        </li>
        <li>
          <h3>Watch it arrive</h3>
          <p className="muted">
            Charts replace this guide at the first event. A delivery that is turned away shows under Quarantine, with
            its cause.
          </p>
        </li>
      </ol>
    </Card>
  );
}
