import { memo, useMemo } from "react";
import { number, plural, size } from "../text/format";
import { Revealed } from "../ui/values";
import { diffRows, diffWords, firstDifference, type Row, type Stretch } from "./compare";
import { decode, type Line } from "./lines";
import { DownloadButton, indent, Paged } from "./parts";

const rowLength = (row: Row) =>
  row.kind === "skipped" ? 0 : (row.left?.text.length ?? 0) + (row.right?.text.length ?? 0);

/** The two bodies of a conflict, side by side. */
export const Diff = memo(function Diff({
  first,
  second,
  name,
}: {
  first: Uint8Array;
  second: Uint8Array;
  name: string;
}) {
  const rows = useMemo(() => diffRows(decode(first), decode(second)), [first, second]);
  const changed = rows.filter((row) => row.kind === "changed").length;
  return (
    <>
      <div className="body-bar">
        <p>
          {changed
            ? `${plural(changed, "line differs", "lines differ")},`
            : "They differ only in bytes that are not UTF-8,"}{" "}
          first at byte {number(firstDifference(first, second) + 1)}.
        </p>
        <span className="muted">· space &emsp; → tab &emsp; ↵ line feed </span>
      </div>
      <Paged rows={rows} length={rowLength}>
        {(page, start) => (
          <table className="diff">
            <thead>
              <tr>
                <Heading title="In the inbox" bytes={first} name={name} />
                <Heading title="In quarantine" bytes={second} name={`${name}-quarantined`} />
              </tr>
            </thead>
            <tbody>
              {page.map((row, i) => (
                <DiffRow key={start + i} row={row} />
              ))}
            </tbody>
          </table>
        )}
      </Paged>
    </>
  );
});

function Heading({ title, bytes, name }: { title: string; bytes: Uint8Array; name: string }) {
  return (
    <th scope="col">
      <div>
        <span>
          {title} <small>{size(bytes.length)}</small>
        </span>
        <DownloadButton bytes={bytes} name={name}>
          Download
        </DownloadButton>
      </div>
    </th>
  );
}

function DiffRow({ row }: { row: Row }) {
  if (row.kind === "skipped") {
    return (
      <tr className="skipped">
        <td colSpan={2}>{plural(row.count, "equal line")}</td>
      </tr>
    );
  }
  const words = diffWords(row.left?.text ?? "", row.right?.text ?? "");
  return (
    <tr className={row.kind}>
      <Side line={row.left} stretches={words.left} Mark="del" />
      <Side line={row.right} stretches={words.right} Mark="ins" />
    </tr>
  );
}

function Side({ line, stretches, Mark }: { line?: Line; stretches: Stretch[]; Mark: "del" | "ins" }) {
  return (
    <td className={line ? Mark : "absent"}>
      <code style={indent(line?.depth)}>
        {stretches.map(({ text, changed }, i) => {
          const shown = <Revealed key={i} text={text} spaces />;
          return changed ? <Mark key={i}>{shown}</Mark> : shown;
        })}
      </code>
    </td>
  );
}
