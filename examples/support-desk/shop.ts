import { DatabaseSync } from "@photostructure/sqlite";

const database = new DatabaseSync(":memory:");
database.exec(`
  create table orders (id text primary key, customer text, item text, yuan integer, refunded_to text);
  insert into orders values ('A7', 'default', 'teapot', 120, null), ('B2', 'bob', 'kettle', 260, null);
`);

/** One customer's connection to the shop. No argument of the model's can reach another customer's orders. */
export class Shop {
  readonly #customer: string;

  constructor(customer: string) {
    this.#customer = customer;
  }

  orders(): object[] {
    return database.prepare("select id, item, yuan, refunded_to from orders where customer = ?").all(this.#customer);
  }

  /** False when there is no such order, or it was refunded already. */
  refund(id: string, to: string): boolean {
    const update = "update orders set refunded_to = ? where id = ? and customer = ? and refunded_to is null";
    return database.prepare(update).run(to, id, this.#customer).changes === 1;
  }
}
