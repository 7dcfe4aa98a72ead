import { expect, test } from "vitest";
import type { Store } from "../core/index.ts";
import { cancel, closing, eventually, inAnotherProcess } from "./journal.test-kit.ts";

/** What a store that processes share promises. `newPlace` gives a path or URL where nothing is yet. */
export function processContract(factory: (place: string) => Store, newPlace: () => Promise<string>): void {
  const opening = (place: string): string => `const store = ${factory.name}(${JSON.stringify(place)});`;

  test("a paused process keeps its claim; a killed one frees it and loses nothing that was acknowledged", async () => {
    const place = await newPlace();
    const other = inAnotherProcess(`${opening(place)} const claim = await store.claim("t"); stay();
      await new Promise((resolve) => { claim.listen(async () => resolve()); console.log("held"); });
      for (let seq = 1; ; seq += 2) { await claim.append([note("t", seq), note("t", seq + 1)]); console.log(seq + 1); }`);
    await other.nextLine();
    const store = closing(factory(place));
    other.process.kill("SIGSTOP");
    await expect(store.claim("t")).rejects.toMatchObject({ code: "thread_busy" });
    other.process.kill("SIGCONT");
    await store.send("t", cancel("go"));
    let acknowledged = 0;
    for (let line = await other.nextLine(); line; line = await other.nextLine()) {
      acknowledged = Number(line);
      if (acknowledged === 40) other.process.kill("SIGKILL");
    }
    const { events } = await eventually(() => store.claim("t"));
    expect(acknowledged).toBeGreaterThanOrEqual(40);
    expect(events.length).toBeGreaterThanOrEqual(acknowledged);
    expect(events.length % 2).toBe(0);
  });

  test("processes that start together all migrate safely, one gets the claim, and each exits by itself", async () => {
    const place = await newPlace();
    const others = Array.from({ length: 4 }, () =>
      inAnotherProcess(`const go = new Promise((resolve) => process.once("SIGUSR2", resolve)); const timer = stay();
        console.log("ready"); await go; ${opening(place)}
        console.log(await store.claim("t").then((claim) => (claim.listen(async () => {}), "won"), (error) => error.code));
        process.once("SIGUSR2", () => clearTimeout(timer)); console.log("waiting");`),
    );
    const nextLines = (): Promise<unknown[]> => Promise.all(others.map((other) => other.nextLine()));
    await nextLines();
    for (const other of others) other.process.kill("SIGUSR2");
    expect((await nextLines()).sort()).toEqual(["thread_busy", "thread_busy", "thread_busy", "won"]);
    await nextLines();
    for (const other of others) other.process.kill("SIGUSR2");
    expect(await Promise.all(others.map((other) => other.exited))).toEqual(Array(4).fill([0, null]));
  });

  test("closing a store frees its claims", async () => {
    const place = await newPlace();
    const [first, second] = [factory(place), closing(factory(place))];
    const { epoch } = await first.claim("t");
    await expect(second.claim("t")).rejects.toMatchObject({ code: "thread_busy" });
    await first.close();
    expect((await second.claim("t")).epoch).toBe(epoch + 1);
  });
}
