// Lets the product tests work a real Chromium: a JSON line in for each step, and one out for its result.
// Usage: node driver.js PACKAGES CHROMIUM PATIENCE_MS

import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { faultSteps } from "./faults.js";
import { inspectingSteps } from "./inspecting.js";

const [packages, executablePath, patience] = process.argv.slice(2);
const load = createRequire(`${packages}/`);
const { chromium } = load("playwright-core");

// No name resolves but one, which stands for a stranger's that has been pointed at this machine.
const names = "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", names] });

let page;
let problems = [];
let posts = [];
let skipsPauses = false;

/** Puts the page's clock forward, as if the user had looked for a while before the next click. */
async function skipPause(selector) {
  await page.locator(selector).waitFor();
  await page.evaluate(() => {
    window.realNow ??= performance.now.bind(performance);
    window.skippedMs = (window.skippedMs ?? 0) + 2000;
    performance.now = () => window.realNow() + window.skippedMs;
  });
}

const wasMissed = () => page.evaluate(() => Boolean(window.unclicked) || window.wasRefused);

const steps = {
  ...faultSteps(() => page),
  ...inspectingSteps(
    () => page,
    () => load("axe-core").source,
  ),
  /** A new profile, as on a phone or on a desktop. */
  async start(isPhone) {
    await page?.context().close();
    const phone = { viewport: { width: 390, height: 844 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true };
    const context = await browser.newContext(isPhone ? phone : { viewport: { width: 1280, height: 860 } });
    [problems, posts] = [[], []];
    await steps.newTab(null, context);
  },
  /** Another tab of the same profile, which later steps work in. */
  async newTab(_, context = page.context()) {
    page = await context.newPage();
    page.setDefaultTimeout(Number(patience));
    page.on("pageerror", (error) => problems.push(String(error)));
    page.on("console", (line) => /Content.Security|Trusted/.test(line.text()) && problems.push(line.text()));
    page.on("request", (request) => request.method() === "POST" && posts.push(new URL(request.url()).pathname));
    await page.addInitScript(() => {
      // A control that moves or is replaced between the press and the release gets no click.
      const controls = "button, a, label, summary, input, textarea, .line";
      const press = (event) => Reflect.set(window, "unclicked", event.target.closest(controls));
      const click = (event) => {
        // A click that the page refuses is stopped at the window. A link's is prevented too, but goes on.
        Reflect.set(window, "wasRefused", true);
        if (window.unclicked?.contains(event.target)) window.unclicked = null;
      };
      addEventListener("pointerdown", press, true);
      addEventListener("pointerdown", ({ x, y }) => Reflect.set(window, "pressedPoint", [x, y]), true);
      addEventListener("click", click, true);
      document.addEventListener("click", () => Reflect.set(window, "wasRefused", false), true);
    });
  },
  goto: async (url) => (await page.goto(url))?.status(),
  /** Goes on in the tab with this place, from 0, without bringing it to the front. */
  tab(place) {
    page = page.context().pages()[place];
  },
  atEachLoad: async (script) => void (await page.addInitScript(script)),
  back: async () => void (await page.goBack()),
  /** Keeps from the page the answer to each request with this path, though the server gets it. */
  withhold: (path) => page.route(`**/${path}`, (route) => void route.fetch().catch(() => null)),
  /** Fails each request with this path before the server gets it. */
  drop: (path) => page.route(`**/${path}`, (route) => route.abort()),
  /** Ends every `withhold` and `drop`. */
  mend: () => page.unrouteAll({ behavior: "ignoreErrors" }),
  choose: ([selector, value]) => page.locator(selector).selectOption(value),
  /** Clicks a button that asks for a file, and gives it this one. */
  async pick([selector, file]) {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), steps.click(selector)]);
    await chooser.setFiles(file);
  },
  reload: async () => void (await page.reload()),
  see: (selector) => page.locator(selector).first().waitFor(),
  gone: (selector) => page.locator(selector).waitFor({ state: "hidden" }),
  /** As a person would, tries again when the control moved away, or the page says that it had only just moved. */
  async click(selector) {
    do {
      if (skipsPauses) await skipPause(selector);
      await page.locator(selector).click({ delay: 50 });
    } while (await wasMissed());
  },
  /** From now on a click does not wait out the page's guard against taps on what has just moved. */
  skipPauses() {
    skipsPauses = true;
  },
  /** Clicks twice at one point, and gives that. The page's clock stops, so a slow machine cannot make a tap late. */
  async doubleTap(selector) {
    do {
      await skipPause(selector);
      await page.evaluate("void (performance.now = ((now) => () => now)(performance.now()))");
      await page.locator(selector).click();
    } while (await wasMissed());
    const point = await page.evaluate("window.pressedPoint");
    await page.mouse.click(...point);
    return point;
  },
  fill: ([selector, text]) => page.locator(selector).fill(text),
  holds: (selector) => page.locator(selector).inputValue(),
  async zone(timezoneId) {
    await (await page.context().newCDPSession(page)).send("Emulation.setTimezoneOverride", { timezoneId });
  },
  type: (text) => page.keyboard.type(text),
  press: (key) => page.keyboard.press(key),
  async centre(selector) {
    const { x, y, width, height } = await page.locator(selector).boundingBox();
    return [x + width / 2, y + height / 2];
  },
  tap: ([x, y]) => page.touchscreen.tap(x, y),
  evaluate: (expression) => page.evaluate(expression),
  /** What Chromium makes of the page's manifest. */
  async manifest() {
    const { errors, data } = await (await page.context().newCDPSession(page)).send("Page.getAppManifest");
    return { errors, display: JSON.parse(data).display };
  },
  grant: (permission) => page.context().grantPermissions([permission]),
  /** Hands the service worker a push, as the browser would after decrypting it. */
  async push(message) {
    const tools = await page.context().newCDPSession(page);
    const listed = new Promise((resolve) => tools.once("ServiceWorker.workerRegistrationUpdated", resolve));
    await tools.send("ServiceWorker.enable");
    const [{ registrationId, scopeURL }] = (await listed).registrations;
    const [origin, data] = [new URL(scopeURL).origin, JSON.stringify(message)];
    await tools.send("ServiceWorker.deliverPushMessage", { origin, registrationId, data });
  },
  inWorker: (expression) => page.context().serviceWorkers()[0].evaluate(expression),
  posts: () => posts,
  problems: () => problems,
  cookies: () => page.context().cookies(),
  async screenshots(stem) {
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${stem}-${colorScheme}.png` });
    }
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, step, argument } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ id, value: await steps[step](argument) }));
  } catch (error) {
    const shown = await page?.evaluate("document.body.innerText").catch(String);
    console.log(JSON.stringify({ id, error: [error, ...problems, "The page shows:", shown].join("\n") }));
  }
}
await browser.close();
