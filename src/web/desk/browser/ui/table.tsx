import { type ComponentChildren, Fragment } from "preact";

export interface Column<Row> {
  head: string;
  cell(row: Row): ComponentChildren;
  /** `number` is set to the right, `name` is cut short where it must be, and `minor` is left out where room is short. */
  kind?: "number" | "name" | "minor" | "minor name" | "minor number" | "actions";
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  /** Absent while they are being read. */
  rows: Row[] | undefined;
  keyOf(row: Row): string;
  empty: string;
  selected?: string | undefined;
  /** What opens beneath a row. */
  below?(row: Row): ComponentChildren;
}

export function Table<Row>({ label, columns, rows, keyOf, empty, selected, below }: Props<Row>) {
  if (!rows) return null;
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it.
    <div class="table" tabIndex={0}>
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ head, kind }) => (
              <th key={head} class={kind}>
                {kind === "actions" ? <span class="unseen">{head}</span> : head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => {
            const opened = below?.(row);
            return (
              <Fragment key={keyOf(row)}>
                <tr aria-current={keyOf(row) === selected}>
                  {columns.map(({ head, kind, cell }) => (
                    <td key={head} class={kind}>
                      {cell(row)}
                    </td>
                  ))}
                </tr>
                {opened && (
                  <tr class="opened">
                    <td colSpan={columns.length}>{opened}</td>
                  </tr>
                )}
              </Fragment>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
