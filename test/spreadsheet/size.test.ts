// The console's spreadsheet, past a page of each list that it reads, and at its limit.
import { expect, test } from "vitest";
import { fillTrades } from "../../bench/export.ts";
import { setUpDesk } from "../browser/desk-setup.ts";
import { rowsOf } from "../browser/xlsx.ts";
import { ok } from "../support/caller.ts";

const { app, visit } = await setUpDesk();

test("each trade has its own quote's unit, among thousands of others' quotes", async (context) => {
  const [owner, other] = await Promise.all([app.counterparty(), app.counterparty()]);
  const units = [];
  for (const [who, count, unit] of [
    [owner, 1000, "t"],
    [owner, 5, "kg"],
    [other, 1000, "oz"],
    [other, 1000, "oz"],
    [owner, 5, "lb"],
  ]) {
    await ok(who.acceptBatch(await app.quotes(who, count, { unit })));
    if (who === owner) units.push(...Array(count).fill(unit));
  }
  const dealer = await visit(context);
  await dealer.open("Trades");
  await dealer.page.getByRole("combobox", { name: "Counterparty" }).selectOption(owner.id);
  expect((await rowsOf(await dealer.download("Export spreadsheet"))).map((row) => row.Unit)).toEqual(units);
});

test("100,000 trades are exported, and one more is refused with what to do", async (context) => {
  const owner = await app.counterparty({ id: "big" });
  await app.sql(fillTrades(100_000));
  await app.sql("analyze trades");
  const dealer = await visit(context);
  dealer.page.setDefaultTimeout(120_000);
  await dealer.open("Trades");
  await dealer.page.getByRole("combobox", { name: "Counterparty" }).selectOption(owner.id);
  const [file] = await Promise.all([dealer.download("Export spreadsheet"), dealer.sees("000 trades read…")]);
  const rows = await rowsOf(file);
  expect([rows.length, rows.at(-1)["Their reference"]]).toEqual([100_000, "PO-99999"]);

  await app.trade(owner);
  await dealer.button("Export spreadsheet").click();
  await dealer.sees(
    "Nothing was saved. A spreadsheet takes up to 100,000 trades, and there are more. Narrow the filters",
  );
});
