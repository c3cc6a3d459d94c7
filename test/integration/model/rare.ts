// Short histories that end in the answers which random ones seldom meet. Without them, a run would search for those.
const step = (command, args) => ({ command, copies: 1, back: 0, ...args });
const TERMS = { owner: 0, instrument: 0, side: "buy", quantity: 4, price: 1, currency: "USD" };
const LOOSE = { reserve: false, divisible: false };
const RESERVING = { ...LOOSE, reserve: true };

const issue = (more) => step("issue", { terms: { ...TERMS, ...LOOSE, ...more } });
const issueGroup = (more) => step("issueGroup", { members: Array(2).fill({ ...TERMS, ...RESERVING, ...more }) });
const sidesAt = (price) => ({ ...RESERVING, bid: { price: 1, quantity: 4 }, offer: { price, quantity: 4 } });
const tick = (price = 2, isOver = false) => step("tick", { sides: sidesAt(price), isOver });
const trade = [issue(), step("accept")];
/** After one trade, under a limit that has no room for another. */
const pastLimit = [
  ...trade,
  issueGroup(),
  tick(),
  step("place", { terms: TERMS }),
  step("match", { price: null }),
  step("bookByDesk", { terms: TERMS, override: false }),
  step("amend", { changes: { quantity: 10 } }),
];

export const RARE = [
  [step("setFillLimit", { owner: 0, trades: 1 }), ...trade, ...trade],
  [...trade, step("setCredit", { owner: 0, creditLimits: { USD: 5 } }), ...pastLimit],
  [...trade, step("setLimit", { instrument: 0, limit: 5 }), ...pastLimit],
  [issue(), step("setBound", { instrument: 0, maxPrice: 3 }), issueGroup({ price: 4 }), tick(4)],
  [issue(), tick(2, true), step("halt", { by: ["owner"] }), tick(), issue()],
  [issue(), step("link"), ...Array(2).fill(step("acceptByLink", { which: 0, thenRevoke: true }))],
  [
    step("setSteps", { instrument: 0, quantityStep: 1, priceStep: null }),
    issue({ divisible: true }),
    step("acceptStating", { quantity: 1.5 }),
    ...[0, 2].map((price) => step("issuePair", { terms: { ...TERMS, ...LOOSE }, price })),
    ...[0, 1].map((back) => step("acceptStating", { back, quantity: 4 })),
  ],
  [
    issue(),
    step("acceptThenWithdraw", { how: "massCancel", by: ["owner"] }),
    tick(),
    step("acceptThenWithdraw", { how: "tick", sides: sidesAt(2) }),
  ],
  [
    ...trade,
    step("amend", { changes: { price: 2 } }),
    step("amend", { stale: true, changes: { price: 3 } }),
    step("settleMany", { stray: 1 }),
    step("settleMany", { stale: true, stray: null }),
    ...Array(2).fill(step("settleMany", { stray: null })),
    step("amend", { changes: { price: 3 } }),
  ],
  [
    ...trade,
    step("dispute", { stale: false }),
    step("amend", { changes: { price: 2 } }),
    ...["affirm", "dispute"].map((command) => step(command, { stale: true })),
    step("dispute", { stale: false }),
    step("amendBack"),
  ],
  [step("ask", { terms: TERMS }), step("endRequest"), step("answer", { firmness: LOOSE, price: 1 })],
  [issue(), step("expireQuote"), step("accept"), issue(), step("replace", { price: 2 }), step("accept", { back: 1 })],
  [issue(), step("suspend", { owner: 0, suspended: true }), step("accept")],
];
