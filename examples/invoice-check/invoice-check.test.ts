import { expect, onTestFinished, test, vi } from "vitest";
import { scriptedEndpoint } from "../../src/testing/index.ts";

test("the lines of a PDF are checked against a sheet's rows for one month", async () => {
  const march = { path: "orders.xlsx", where: "date = 2025-03", group_by: "sku", columns: ["amount"] };
  let differing = [];
  // Each reply goes only by what its request shows.
  const endpoint = await scriptedEndpoint([
    {
      calls: [
        { tool: "read_file", input: { path: "invoice.pdf" } },
        { tool: "analyze_table", input: march },
      ],
    },
    ({ messages }) => {
      const [invoice, orders] = messages.slice(-2).map(({ content }) => content);
      differing = [...invoice.matchAll(/^(\w-\d+)\t(.+)\t\d+\t([\d.]+)$/gm)]
        .map(([, sku, item, billed]) => ({
          item,
          billed,
          ordered: new RegExp(`${sku}.*?sum ([\\d.]*\\d)`, "s").exec(orders)[1],
        }))
        .filter(({ billed, ordered }) => Number(billed) !== Number(ordered));
      return {
        tool: "calculator",
        input: { expression: differing.map((it) => `${it.billed} - ${it.ordered}`).join(" + ") },
      };
    },
    ({ messages }) => `${differing.map(({ item }) => item).join(" and ")}: ${messages.at(-1).content} too much.`,
  ]);
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => endpoint.close().finally(vi.unstubAllEnvs).finally(vi.restoreAllMocks));
  vi.stubEnv("GLASSLOOP_MODEL", "deepseek/deepseek-flash");
  vi.stubEnv("DEEPSEEK_BASE_URL", endpoint.baseURL);
  vi.stubEnv("DEEPSEEK_API_KEY", "test-key");
  await import("./check.ts");
  expect(log.mock.calls).toEqual([["Washers and 铰链: 52.5 too much."]]);
});
