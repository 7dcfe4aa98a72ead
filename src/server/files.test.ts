import { expect, test } from "vitest";
import { pdfOf } from "../tools/documents/documents.test-kit.ts";
import { served } from "./server.test-kit.ts";

const sending = (name, bytes, times = 1) => {
  const file = { type: "file", name, mediaType: "application/octet-stream", data: bytes.toString("base64") };
  return { input: [{ type: "text", text: "Summarise" }, ...Array(times).fill(file)] };
};

test("an uploaded document reaches the model as untrusted text, and one that cannot be read starts no run", async () => {
  const { api, agent, model } = await served(["Done."]);
  const pdf = pdfOf([["合同 17"]]);
  const refusals = [
    [sending("cut.pdf", pdf.subarray(0, 99)), 415, "cut.pdf: it is damaged"],
    [sending("a.exe", Buffer.alloc(9)), 415, "Cannot read a.exe"],
    [sending("a.pdf", pdf, 11), 413, "up to 10 documents"],
  ];
  for (const [body, status, cause] of refusals) {
    expect(await api.post("/chat", body)).toMatchObject({
      status,
      body: { error: { message: expect.stringContaining(cause) } },
    });
  }
  expect(await agent.store.listRuns({})).toHaveLength(0);
  expect((await api.post("/chat", sending("a.pdf", pdf))).body.output).toBe("Done.");
  expect(model.requests[0].messages[0].parts[1]).toMatchObject({
    text: expect.stringContaining("合同 17"),
    untrusted: true,
    source: "a.pdf",
  });
});
