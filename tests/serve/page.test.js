// The page, as a user meets it. Expected figures are worked by hand from the models.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { launch, ROOT, serve, settled } from "./browser.js";

const UMBRELLA = readFileSync(join(ROOT, "examples/umbrella.wald"), "utf8");
const folder = mkdtempSync(join(tmpdir(), "wald-page-"));
const file = join(folder, "model.wald");
let browser;

before(async () => (browser = await launch()));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

// A test of the page of one model, which must raise no error.
function pageTest(name, text, body) {
  test(name, async () => {
    writeFileSync(file, text);
    const server = await serve(file);
    const page = await browser.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    try {
      await page.goto(server.url);
      await settled(page);
      await body(page, server);
      assert.deepEqual(errors, []);
    } finally {
      await page.close();
      await server.stop();
    }
  });
}

const card = (page, name) => page.getByRole("group", { name, exact: true });
const row = (page, name, state) =>
  card(page, name).locator(".row", { has: page.getByTitle(state, { exact: true }).and(page.locator(".label")) });
const texts = (locator) => locator.allTextContents();
const figures = (page, name) => texts(card(page, name).locator(".figure"));
const headline = (page) => page.textContent("#headline b");

async function click(page, name, state) {
  await row(page, name, state).click();
  await settled(page);
}

async function type(page, name, text) {
  await page.getByLabel(name, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
  await settled(page);
}

async function compilations(server) {
  const response = await fetch(`${server.url}api/status`, { method: "POST" });
  return (await response.json()).answer.compilations;
}

// Holds back the page's requests that match, until `release` is called.
async function holdBack(page, subject, matches) {
  let release, arrive;
  const released = new Promise((resolve) => (release = resolve));
  const arrived = new Promise((resolve) => (arrive = resolve));
  await page.route(`**/api/${subject}`, async (route) => {
    if (matches(route.request().postData() ?? "")) {
      arrive();
      await released;
    }
    await route.continue();
  });
  return { arrived, release };
}

pageTest("a forecast of rain makes leaving worth 27.27", UMBRELLA, async (page, server) => {
  assert.deepEqual(await figures(page, "umbrella"), ["80", "60"]);
  assert.deepEqual(await texts(page.locator("#ranking .row")), ["weather12", "forecast3.2"]);
  await click(page, "forecast", "rain");
  assert.deepEqual(await figures(page, "umbrella"), ["80", "27.27"]);
  assert.deepEqual(await figures(page, "weather"), ["27.3%", "72.7%"]);
  assert.deepEqual(await texts(page.locator("#ranking .row")), ["weather5.455"]);
  assert.deepEqual(await texts(page.locator("#moved .row")), ["weather = rain40.0% → 72.7%"]);
  await click(page, "forecast", "sunshine");
  assert.equal(await headline(page), "Choose umbrella = leave");
  await click(page, "forecast", "sunshine");
  assert.deepEqual(await figures(page, "umbrella"), ["80", "60"]);
  assert.equal(await compilations(server), 1);
});

pageTest("a slider compiles once, and a click after it not at all", UMBRELLA, async (page, server) => {
  await page.getByRole("slider", { name: "p_sunshine" }).fill("0.9");
  await settled(page);
  assert.deepEqual(await figures(page, "umbrella"), ["80", "90"]);
  assert.equal(await headline(page), "Choose umbrella = leave");
  await click(page, "forecast", "rain");
  assert.deepEqual(await figures(page, "umbrella"), ["80", "69.23"]);
  assert.equal(await compilations(server), 2);

  await type(page, "value of p_sunshine", "150%");
  assert.match(await page.textContent("#refusal"), /model\.wald:\d+:\d+/);
  assert.deepEqual(await figures(page, "umbrella"), ["–", "–"]);
  await page.getByLabel("restore p_sunshine").click();
  await settled(page);
  assert.deepEqual(await figures(page, "umbrella"), ["80", "27.27"]);
  assert.ok(await page.isHidden("#refusal"));
});

pageTest(
  "every decision has values, and can be chosen",
  readFileSync(join(ROOT, "examples/wildcatter.wald"), "utf8"),
  async (page, server) => {
    assert.deepEqual(await figures(page, "test"), ["22.5", "20"]);
    assert.deepEqual(await figures(page, "drill"), ["20", "0"]);
    assert.equal(await page.locator("#strategy tr").count(), 4);
    await click(page, "test", "yes");
    await click(page, "structure", "closed");
    assert.deepEqual(await figures(page, "drill"), ["77.5", "−10"]);
    assert.deepEqual(await figures(page, "test"), ["77.5", "87.5"]);
    assert.equal(await compilations(server), 1);
  },
);

pageTest(
  "a continuous quantity has a mean and an interval, and takes a number",
  "x ~ normal(100, 3)\ny ~ normal(x, 4)\n",
  async (page) => {
    const summary = () => texts(card(page, "x").locator(".mean, .interval"));
    assert.deepEqual(await summary(), ["100", "95%: 94.12 to 105.9"]);
    await type(page, "observe y", "125");
    assert.deepEqual(await summary(), ["109", "95%: 104.3 to 113.7"]);
    await type(page, "observe y", "1,5");
    assert.equal(await card(page, "y").locator("input:invalid").count(), 1);
  },
);

pageTest(
  "impossible evidence takes the figures down",
  "a ~ bernoulli(0.5)\nb = a == 1\n",
  async (page) => {
    await click(page, "b", "true");
    assert.deepEqual(await figures(page, "a"), ["0%", "100%"]);
    await click(page, "a", "0");
    assert.match(await page.textContent("#refusal"), /impossible/);
    assert.deepEqual(await figures(page, "a"), ["–", "–"]);
    await page.getByLabel("clear b = true").click();
    await settled(page);
    assert.deepEqual(await figures(page, "b"), ["100%", "0%"]);
  },
);

pageTest("slow work holds up nothing else, and is dropped when stale", UMBRELLA, async (page) => {
  const isRain = (form) => form.includes("is=rain");
  const held = [await holdBack(page, "solve", isRain), await holdBack(page, "voi", isRain)];
  await row(page, "forecast", "rain").click();
  await held[0].arrived;
  await card(page, "weather").getByText("72.7%").waitFor();
  assert.equal(await card(page, "umbrella").getAttribute("aria-busy"), "true");
  const dropped = page.waitForEvent("requestfailed");
  await click(page, "forecast", "sunshine");
  await dropped;
  for (const each of held) each.release();
  await page.waitForResponse("**/api/status");
  assert.deepEqual(await figures(page, "umbrella"), ["80", "85.71"]);
});

pageTest("saving reloads, and an error shows in place", UMBRELLA, async (page, server) => {
  await click(page, "forecast", "rain");
  writeFileSync(file, UMBRELLA.replace("sunshine: p_sunshine", "sunshine: p_sunshin"));
  await page.getByText("did you mean 'p_sunshine'").waitFor();
  assert.match(await page.textContent("#fault"), /model\.wald:5:22.*weather ~ .*\n {21}\^/s);
  assert.deepEqual(await figures(page, "umbrella"), ["80", "27.27"]);

  writeFileSync(file, `${UMBRELLA.replace("then 80", "then 70")}wind ~ bernoulli(0.1)\n`);
  await card(page, "wind").waitFor();
  await settled(page);
  assert.ok(await page.isHidden("#fault"));
  assert.deepEqual(await figures(page, "umbrella"), ["70", "27.27"]);

  writeFileSync(file, "coin ~ {heads: 0.5, tails: rest}\n");
  await card(page, "coin").getByText("50.0%").first().waitFor();
  assert.equal(await page.locator("#findings li").count(), 0);
  await server.stop();
  await page.getByText("The server has stopped").waitFor();
});

pageTest("it all works by keyboard", UMBRELLA, async (page) => {
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    await settled(page);
  };
  const focusedCard = () => page.locator(".card:focus-within").getAttribute("aria-label");
  await press("/", "f", "o", "r", "Enter", "Enter");
  assert.deepEqual(await figures(page, "umbrella"), ["80", "27.27"]);
  await press("ArrowDown", "Space");
  assert.deepEqual(await figures(page, "umbrella"), ["80", "85.71"]);
  await press("Space", "ArrowLeft");
  assert.match(await focusedCard(), /weather|umbrella/);
  for (let i = 0; i < 12 && !(await page.locator("[type=range]:focus").count()); i++)
    await press("Tab");
  await press("End");
  assert.deepEqual(await figures(page, "umbrella"), ["80", "100"]);
});

const TREE = [
  "n1 ~ {on: 0.5, off: rest}",
  ...Array.from({ length: 99 }, (_, i) => {
    const [child, parent] = [i + 2, Math.floor(i / 2) + 1];
    return `n${child} ~ case n${parent} {on: {on: 0.9, off: rest}, off: {on: 0.1, off: rest}}`;
  }),
].join("\n");

pageTest("a hundred nodes can be panned, zoomed and found", TREE, async (page) => {
  const stage = await page.locator("#stage").boundingBox();
  const isOnStage = ({ x, y, width, height }) =>
    x >= stage.x && y >= stage.y && x + width <= stage.x + stage.width && y + height <= stage.y + stage.height;
  const boxes = await page.$$eval(".card", (all) => all.map((e) => e.getBoundingClientRect().toJSON()));
  assert.equal(boxes.length, 100);
  assert.ok(boxes.every(isOnStage));
  const overlaps = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  assert.ok(!boxes.some((a, i) => boxes.slice(0, i).some((b) => overlaps(a, b))));

  await page.fill("#find", "n87");
  const found = await card(page, "n87").boundingBox();
  assert.ok(isOnStage(found) && found.width >= 200);
  await click(page, "n87", "on");
  assert.deepEqual(await figures(page, "n43"), ["90.0%", "10.0%"]);

  await page.mouse.down(); // On the state: a drag must not count as a click.
  await page.mouse.move(stage.x + 100, stage.y + 100, { steps: 3 });
  await page.mouse.up();
  assert.ok((await card(page, "n87").boundingBox()).x < found.x - 100);
  assert.equal(await row(page, "n87", "on").getAttribute("aria-pressed"), "true");
  await page.mouse.wheel(0, -300);
  await page.waitForFunction(() => document.querySelector(".card").getBoundingClientRect().width > 250);
  await page.keyboard.press("0");
  assert.ok(isOnStage(await card(page, "n1").boundingBox()));
  await card(page, "n1").click(); // Too small to read, so this zooms in and observes nothing.
  assert.ok((await card(page, "n1").boundingBox()).width >= 200);
  assert.equal(await page.locator("#findings li").count(), 1);
});

const MARKUP = '<img src=x onerror="window.ran=1">]]>&amp;';

pageTest(
  "labels stay text",
  `\`<b>a=b</b>\` ~ {${JSON.stringify(MARKUP)}: 0.25, "=1 & 2+3": 0.25, constructor: rest}
   decide d in {"<script>window.ran=1</script>", other}
   maximize if d == "other" then 1 else 2 * (\`<b>a=b</b>\` != "constructor")`,
  async (page) => {
    await click(page, "<b>a=b</b>", MARKUP);
    assert.deepEqual(await figures(page, "<b>a=b</b>"), ["100%", "0%", "0%"]);
    assert.equal(await headline(page), "Choose d = <script>window.ran=1</script>");
    await click(page, "<b>a=b</b>", "=1 & 2+3");
    assert.deepEqual(await figures(page, "<b>a=b</b>"), ["0%", "100%", "0%"]);
    assert.equal(await page.locator("main img, aside img, .card b, body script").count(), 0);
    assert.equal(await page.evaluate(() => window.ran), undefined);
  },
);

pageTest("it follows the system's theme, and can be switched", UMBRELLA, async (page) => {
  const isDark = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 100);
  assert.ok(!(await isDark()));
  await page.emulateMedia({ colorScheme: "dark" });
  assert.ok(await isDark());
  await page.click("#theme");
  assert.ok(!(await isDark()));
});
