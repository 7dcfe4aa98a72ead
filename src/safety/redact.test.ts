import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createRedactor, placeholdersIn, restore, Vault } from "./index.ts";

const ID = "11010519491231002X";
const CARD = "4111111111111111";
// Put together here, so that no secret scanner takes this file for a leak.
const RANDOM = "Zq3vT8wLp0Xc5RbN7mKd2YhF9sGa4UeJ6iOt";
const KEY = `sk-${RANDOM}`;
const PEM = ["BEGIN", "END"].map((edge) => `-----${edge} RSA PRIVATE KEY-----`).join(`\n${RANDOM}\n${RANDOM}==\n`);

const redact = (value, options?, vault = new Vault({})) => createRedactor(options, []).redact(value, vault).value;

describe("by default", () => {
  test.each([
    [`身份证${ID}，已核验`, "身份证[REDACTED_ID_NUMBER_1]，已核验"],
    ["id 110105 19491231 002x.", "id [REDACTED_ID_NUMBER_1]."],
    [`银行卡号：${CARD}`, "银行卡号：[REDACTED_BANK_CARD_1]"],
    [`${CARD} (Visa)`, "[REDACTED_BANK_CARD_1] (Visa)"],
    ["4111 1111 1111 1111 12/28", "[REDACTED_BANK_CARD_1] 12/28"],
    ["3782-822463-10005", "[REDACTED_BANK_CARD_1]"],
    [`order,card\n5555555555554444,${CARD}`, "order,card\n5555555555554444,[REDACTED_BANK_CARD_1]"],
    [`密钥是${KEY}。`, "密钥是[REDACTED_API_KEY_1]。"],
    [String.raw`"a\n${KEY}"`, String.raw`"a\n[REDACTED_API_KEY_1]"`],
    [`ghp_${RANDOM}`, "[REDACTED_API_KEY_1]"],
    [`eyJ${RANDOM}.eyJ${RANDOM}.${RANDOM}`, "[REDACTED_API_KEY_1]"],
    [`Authorization: Bearer ${RANDOM}`, "Authorization: Bearer [REDACTED_API_KEY_1]"],
    [`AWS_SECRET_ACCESS_KEY=${RANDOM}\nA=1`, "AWS_SECRET_ACCESS_KEY=[REDACTED_API_KEY_1]\nA=1"],
    [`/v1?access_token=${RANDOM}&page=2`, "/v1?access_token=[REDACTED_API_KEY_1]&page=2"],
    ["postgres://app:hunter22@db/main", "postgres://app:[REDACTED_PASSWORD_1]@db/main"],
    [`a\n${PEM}\nb`, "a\n[REDACTED_PRIVATE_KEY_1]\nb"],
    [{ card: { number: Number(CARD) } }, { card: { number: "[REDACTED_BANK_CARD_1]" } }],
    [{ [ID]: [{ apiKey: RANDOM }] }, { "[REDACTED_ID_NUMBER_1]": [{ apiKey: "[REDACTED_API_KEY_1]" }] }],
  ])("%j is hidden", (value, hidden) => expect(redact(value)).toEqual(hidden));

  test.each([
    ["a wrong check character", "110105194912310021"],
    ["30 February", "110105194902300020"],
    ["a longer number", `9${ID}`],
    ["a card's digits with nothing to say so", CARD],
    ["an order number near the word card", `银行卡支付，订单号 ${CARD}`],
    ["a grouped order number", "Order 4111 1111 1111 1111"],
    ["a card with a wrong checksum", "card 4111 1111 1111 1112"],
    ["timestamps and prices", { card: { at: 1735122600000, micros: 1735122600000004, price: 0.4111111111111111 } }],
    ["words with sk- in them", "task-management-system-2024 and sk-learn-getting-started-guide"],
    ["code", "const token = process.env.GITHUB_TOKEN_V2; apiKey: options.providerApiKey, hf_hub_download_with_retries"],
    ["a paging token", { nextPageToken: RANDOM, next: `?page_token=${RANDOM}` }],
    ["hashes", "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 123e4567-e89b-12d3-a456-426614174000"],
    ["phones and addresses", "13812345678 li@example.com"],
  ])("%s stays, as the same object", (_what, value) => {
    const result = createRedactor(undefined, []).redact(value, new Vault({}));
    expect(result.value).toBe(value);
    expect(result.counts).toBeUndefined();
  });
});

describe("on request", () => {
  test("phones and e-mail addresses are hidden, and order numbers and times are not", () => {
    const text =
      "电话13812345678, +1 415 555 2671, li.na+x@mail.example.com. 订单号 13912345678 at 1735122600 logo@2x.png";
    expect(redact(text, { phones: true, emails: true })).toBe(
      "电话[REDACTED_PHONE_1], [REDACTED_PHONE_2], [REDACTED_EMAIL_1]. 订单号 13912345678 at 1735122600 logo@2x.png",
    );
  });

  test("a named field is hidden however often its JSON was put in a string", () => {
    let value: unknown = { HomeAddress: 'No. 5 "Elm" Road\\', home_address: { lines: ["Flat} 9"] }, city: "Xi'an" };
    for (let depth = 0; depth < 4; depth++, value = JSON.stringify(value)) {
      const hidden = JSON.stringify(redact(value, { fields: ["home-address"] }));
      expect(hidden).not.toMatch(/Elm|Road|Flat| 9/);
      expect(hidden).toContain("Xi'an");
    }
  });

  test("a named field is hidden in plain text", () => {
    expect(redact("住址：长安街 1 号，pin=12&spin=3", { fields: ["住址", "pin"] })).toBe(
      "住址：[REDACTED_FIELD_1]，pin=[REDACTED_PIN_1]&spin=3",
    );
  });

  test("a pattern names its placeholder, and one that can match nothing still ends", () => {
    expect(redact("😀 E123456", { patterns: { staffId: /(?:E\d{6})?/u } })).toBe("😀 [REDACTED_STAFF_ID_1]");
  });

  test("a misspelt option is refused rather than ignored", () => {
    expect(() => redact("", { phone: true })).toThrow(/no option "phone".*phones/);
    expect(() => redact("", { fields: "pin" })).toThrow(/list of field names/);
    expect(() => redact("", { patterns: { a: "x" } })).toThrow(/must be a RegExp/);
  });
});

describe("the vault", () => {
  test("a value keeps its placeholder after a restart, and is hidden even without its label", () => {
    const first = new Vault({});
    expect(redact([CARD, `card ${CARD}`], {}, first)).toEqual([
      "[REDACTED_BANK_CARD_1]",
      "card [REDACTED_BANK_CARD_1]",
    ]);
    const second = new Vault(first.takeNew());
    expect(first.takeNew()).toBeUndefined();
    expect(redact(`x${CARD} 9${CARD} 5555 5555 5555 4444`, {}, second)).toBe(
      `x[REDACTED_BANK_CARD_1] 9${CARD} [REDACTED_BANK_CARD_2]`,
    );
    expect(second.takeNew()).toEqual({ "[REDACTED_BANK_CARD_2]": "5555 5555 5555 4444" });
  });

  test("an unknown placeholder survives restoring, so that the caller can refuse it", () => {
    const restored = restore({ a: ["[REDACTED_PIN_1] [REDACTED_PIN_2]"] }, new Map([["[REDACTED_PIN_1]", "$&12"]]));
    expect(restored).toEqual({ a: ["$&12 [REDACTED_PIN_2]"] });
    expect(placeholdersIn(restored)).toEqual(["[REDACTED_PIN_2]"]);
  });

  test("restoring undoes redacting, and redacting again adds nothing that cannot be undone", () => {
    const piece = fc.constantFrom(
      ID,
      CARD,
      KEY,
      PEM,
      "card ",
      "pin=",
      ...["password", "PASSWORD=", "token: ", "hunter22", "|", ",", "\t", "\r"],
      '"pin":"',
      '"',
      "\\",
      "\n",
      " ",
      "中",
      "a@b.cn",
      "7",
    );
    const options = { emails: true, phones: true, fields: ["pin"] };
    const check = (pieces: string[]) => {
      const [text, vault] = [pieces.join(""), new Vault({})];
      const once = redact(text, options, vault);
      const twice = redact(once, options, vault);
      expect(restore({ once, twice }, new Map(Object.entries(vault.takeNew() ?? {})))).toEqual({
        once: text,
        twice: text,
      });
    };
    fc.assert(fc.property(fc.array(piece), check), { seed: 1, numRuns: 200 });
  });
});

describe("a provider key", () => {
  test.each([[undefined], [false]])("is removed for good when redaction is %s", (options) => {
    const vault = new Vault({});
    const { value, counts } = createRedactor(options, [KEY]).redact({ env: `API_KEY=${KEY}` }, vault);
    expect(value).toEqual({ env: "API_KEY=[REDACTED_PROVIDER_KEY]" });
    expect(counts).toEqual({ provider_key: 1 });
    expect(vault.takeNew()).toBeUndefined();
  });

  test("is scrubbed from an address too, while a stand-in for a key is left alone", () => {
    const { scrub } = createRedactor(false, ["ab/cd+ef=12", "ollama", ""]);
    expect(scrub("ollama: 401 at ?key=ab%2Fcd%2Bef%3D12")).toBe("ollama: 401 at ?key=[REDACTED_PROVIDER_KEY]");
  });
});

test("a key called __proto__ stays a key", () => {
  expect(JSON.stringify(redact(JSON.parse(`{"__proto__":"${ID}"}`)))).toBe('{"__proto__":"[REDACTED_ID_NUMBER_1]"}');
});

test("what is erased is gone wherever it stands, and nothing restores it", () => {
  expect(createRedactor(undefined, []).erase([RANDOM, { token: RANDOM, id: ID }])).toEqual([
    "[REDACTED_API_KEY_0]",
    { token: "[REDACTED_API_KEY_0]", id: "[REDACTED_ID_NUMBER_0]" },
  ]);
});

test.each([
  ["ID_NUMBER", ID, "110105****002X"],
  ["BANK_CARD", "4111 1111 1111 1111", "4111****1111"],
  ["PHONE", "13812345678", "138****5678"],
  ["EMAIL", "li.na@example.com", "l****@example.com"],
  ["API_KEY", KEY, "sk-****6iOt"],
  ["PASSWORD", RANDOM, "****"],
  ["PIN", "123", "****"],
])("a person is shown a masked %s", (kind, value, masked) => {
  const placeholder = `[REDACTED_${kind}_1]`;
  expect(new Vault({ [placeholder]: value }).maskOf(placeholder)).toBe(masked);
});

test("text that only looks like a placeholder never comes to stand for a value", () => {
  const first = new Vault();
  redact("It becomes [REDACTED_ID_NUMBER_1].", {}, first);
  const second = new Vault(first.takeNew());
  expect(redact(ID, {}, second)).toBe("[REDACTED_ID_NUMBER_2]");
  expect(second.isLiteral("[REDACTED_ID_NUMBER_1]")).toBe(true);
});
