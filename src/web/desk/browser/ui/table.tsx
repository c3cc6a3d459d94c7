import { type ComponentChildren, Fragment } from "preact";
import { useHeldRows } from "./held-rows.ts";

export interface Column<Row> {
  head: string;
  cell(row: Row): ComponentChildren;
  /** `number` is set to the right, `name` may wrap, and `minor` is left out where room is short. */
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
  /** Shows further rows, if there may be any. */
  more?: (() => void) | undefined;
}

/** Its rows keep still under a mouse, and a click on the actions of a row that has just slid there is ignored. */
export function Table<Row>({ label, columns, rows, keyOf, empty, selected, below, more }: Props<Row>) {
  const { shown, handlers } = useHeldRows(rows, keyOf);
  if (!rows) return null;
  if (shown.length === 0) return <p class="empty">{empty}</p>;
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it. */}
      <div class="table" tabIndex={0} {...handlers}>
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
            {shown.map(({ key, row, isGone }) => {
              const opened = !isGone && below?.(row);
              return (
                <Fragment key={key}>
                  <tr class={isGone ? "gone" : undefined} aria-hidden={isGone} aria-current={key === selected}>
                    {columns.map(({ head, kind, cell }) => (
                      <td key={head} class={kind} data-head={head} data-target={kind === "actions" ? key : undefined}>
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
      {more && (
        <button type="button" class="small" onClick={more}>
          Show more
        </button>
      )}
    </>
  );
}
