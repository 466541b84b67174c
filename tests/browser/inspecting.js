// The driver's steps that judge how the page is laid out.

/** Each colour scheme is seen at one of the sizes, which halves the work. */
const LOOKS = [
  { colorScheme: "light", width: 390, height: 844 },
  { colorScheme: "dark", width: 1280, height: 860 },
];

/** Runs in the page. */
async function findFlaws() {
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  const frames = "html, .heading, .head, .scroll, .foot, .dock, .output, dialog, .sheet, .sheet .content";
  const wide = [...document.querySelectorAll(frames)].filter((one) => one.scrollWidth > one.clientWidth);
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return [
    ...wide.map((one) => `overflow of ${one.localName}.${one.className}`),
    ...grave.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id} at ${target}`)),
  ];
}

/** Runs in the page. A conversation keeps its end in view, so what is in it is measured from its bottom edge. */
function markControls() {
  const boxOf = (control) => {
    const { x, y, width, height } = control.getBoundingClientRect();
    const origin = control.closest("#conversation")?.getBoundingClientRect().bottom ?? 0;
    return { x, y: y - origin, width, height };
  };
  const controls = (document.querySelector("dialog[open]") ?? document).querySelectorAll("button, a, input, textarea");
  const marked = [...controls]
    .filter((one) => one.checkVisibility({ visibilityProperty: true }) && !one.closest(".notice, .sheet > .bar"))
    .map((control) => ({ control, was: boxOf(control) }));
  window.movedControls = () =>
    marked
      .filter(({ control, was }) => {
        const now = boxOf(control);
        return control.isConnected && Math.hypot(now.x - was.x, now.y - was.y) > 2;
      })
      .map(({ control }) => control.ariaLabel ?? control.textContent);
}

/** @param front Gives the page that steps work in. */
export const inspectingSteps = (front, axeSource) => ({
  /** What overflows sideways, and the serious and critical findings of axe-core, at a phone's size and a desktop's. */
  async flaws() {
    const [page, found] = [front(), []];
    const size = page.viewportSize();
    if (await page.evaluate("!window.axe")) await page.evaluate(axeSource());
    for (const { colorScheme, width, height } of LOOKS) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height });
      found.push(...(await page.evaluate(findFlaws)).map((flaw) => `${width} px: ${flaw}`));
    }
    await page.setViewportSize(size);
    return found;
  },
  /** Notes where each control is, with this one in view if it is given. The page's `movedControls()` then names
   * those that are somewhere else. */
  async markControls(selector) {
    if (selector) await front().locator(selector).scrollIntoViewIfNeeded();
    await front().evaluate(markControls);
  },
});
