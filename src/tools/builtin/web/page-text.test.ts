import { expect, test } from "vitest";
import { pageText } from "./page-text.ts";

const read = (html, signal = new AbortController().signal) =>
  pageText({ url: new URL("https://a.example/x/y"), contentType: "text/html", bytes: Buffer.from(html) }, signal);

test.each([
  ["10<sup>6</sup> m<sup>-2</sup> x<sup>n+1</sup> H<sub>2</sub>O 1<sup>st</sup>", "10^6 m^-2 x^(n+1) H_2O 1st"],
  ['in 1990<sup><a href="#n">[1]</a></sup>, 2<sup>3<sup>2</sup></sup>', "in 1990^[1], 2^(3^2)"],
  ["<math><msup><mn>10</mn><mn>6</mn></msup><mo>+</mo><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "10^6+1/2"],
  ["<del>$100</del>$80", "~~$100~~$80"],
  [
    "<table><tr><td><p>a</p></td><td><p>45</p></td></tr><tr><td><div>b</div></td><td>\n46\n</td></tr></table>",
    "a | 45 |\nb | 46 |",
  ],
  [
    "<table><tr><th><p>a<th><b>n<tr><td><p>b<td><p>1<br>200</div><tr><td><td>c<br>d</table>e",
    "a | n |\nb | 1; 200 |\n| c d |\n\ne",
  ],
  ["<table><tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d</table>", "a | b | |\n| c | d |"],
  ["<table><tr><td><h3>Pro</h3><ul><li>a<li>b</ul><td><pre>x y</pre></table>", "Pro * a * b | x y |"],
  ["<table><tr><td><table><tr><td>1<td>2<tr><td>3<td>4</table></table>", "1 | 2 |\n3 | 4 | |"],
  ["<p>a</p><pre>if (a &lt; b)\n\n\n  <b>go</b>();</pre>", "a\n\nif (a < b)\n\n\n  go();"],
  ["<ol start=3><li><p>a<ul><li>b</ul><li>c</ol>", "3. a\n\n  * b\n4. c"],
  ["<p hidden>no<p>yes<svg><text>no</text></svg><script>'</p>no'</script> <i>too</i>", "yes too"],
  [
    '<base href="/z/"><a href="b">c</a> <a href="https://b.example/">https://b.example/</a>',
    "c <https://a.example/z/b> https://b.example/",
  ],
  [`${"<font>".repeat(3000)}deep`, "deep"],
])("a page keeps its meaning as text (%#)", async (html, text) => {
  expect(await read(html)).toBe(text);
});

test.each(["<div>", "<b></i>", "<sup>x", "<ul><li>x", "<table><td>x<br>", "<a b "])(
  "other work goes on while a page of %s is read to its end",
  async (markup) => {
    let turns = 0;
    let turn = setImmediate(function count() {
      turns++;
      turn = setImmediate(count);
    });
    const text = await read(`${markup.repeat(9000)}>end`).finally(() => clearImmediate(turn));
    expect(text).toContain("end");
    expect(turns).toBeGreaterThan(4);
  },
);

test("a page that nests or expands without bound is refused, and reading can be cancelled", async () => {
  await expect(read(`<base href="/${"x".repeat(1900)}/">${"<a href=a>".repeat(9000)}`)).rejects.toThrow(
    /too much text/,
  );
  await expect(read("<div>".repeat(400_000))).rejects.toThrow(/more than 20000 deep/);
  await expect(read("<div>", AbortSignal.abort())).rejects.toThrow(/aborted/);
});
