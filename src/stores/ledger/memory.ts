import type { UsageQuery, UsageReport } from "../../core/index.ts";
import { keyOf } from "../queries.ts";
import { type Charge, joinLabels } from "./charges.ts";
import { QUARTER_MS } from "./days.ts";
import { heirOf, labelsNamingUser, userAndCustomers } from "./forgetting.ts";
import { reportOf } from "./report.ts";

export class MemoryLedger {
  readonly #keys = new Set<string>();
  readonly #byUser = new Map<string | null, Charge[]>();

  add(charges: readonly Charge[]): void {
    for (const charge of charges) {
      const key = `${charge.at} ${charge.run_hash} ${charge.seq} ${charge.currency}`;
      if (!this.#keys.has(key)) this.#file(charge);
      this.#keys.add(key);
    }
  }

  usage(query: UsageQuery): Promise<UsageReport> {
    return reportOf(query, async ({ from, to, label, model }) =>
      this.#usersOf(query)
        .flatMap((user) => this.#byUser.get(user) ?? [])
        .filter((charge) => charge.at >= from && charge.at < to)
        .filter((charge) => model === undefined || charge.model === keyOf(model))
        .filter((charge) => label === undefined || charge.labels.includes(joinLabels([label])))
        .map((charge) => ({ ...charge, quarter: Math.floor(charge.at / QUARTER_MS) })),
    );
  }

  forget(userId: string): void {
    for (const user of this.#usersOf(userAndCustomers(userId))) {
      const charges = this.#byUser.get(user) ?? [];
      this.#byUser.delete(user);
      for (const charge of charges) {
        const labels = labelsNamingUser(charge).reduce((left, label) => left.replace(label, "\n"), charge.labels);
        this.#file({ ...charge, user_id: heirOf(userId), labels });
      }
    }
  }

  #file(charge: Charge): void {
    const charges = this.#byUser.get(charge.user_id);
    if (charges) charges.push(charge);
    else this.#byUser.set(charge.user_id, [charge]);
  }

  #usersOf({ userId, orUserIdPrefix }: UsageQuery): (string | null)[] {
    if (userId === undefined) return [...this.#byUser.keys()];
    if (orUserIdPrefix === undefined) return [keyOf(userId)];
    const [own, prefix] = [keyOf(userId), keyOf(orUserIdPrefix)];
    return [...this.#byUser.keys()].filter((user) => user === own || user?.startsWith(prefix));
  }
}
