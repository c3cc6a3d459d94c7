/** Who sent a request. A link stands for a counterparty, for one quote. */
export type Caller =
  | { role: "desk"; credentialId: string; counterpartyId: null }
  | { role: "ops"; credentialId: string; counterpartyId: null }
  | { role: "counterparty"; credentialId: string; counterpartyId: string }
  | { role: "link"; credentialId: string; counterpartyId: string; quoteId: string };

export type Role = Caller["role"];
