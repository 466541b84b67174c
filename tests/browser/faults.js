// The driver's steps that break the page's connection to its server.

const REFUSAL = { status: 409, json: { error: { kind: "refused", message: "refused by the test" } } };

/** What each fault does to an act, which is a request with a receipt. */
const FAULTS = {
  drop: (route) => route.abort(),
  lose: (route) => route.fetch({ timeout: 0 }).then(() => route.abort()),
  withhold: (route) => route.fetch({ timeout: 0 }),
  refuse: (route) => route.fulfill(REFUSAL),
};

/** @param front Gives the page that steps work in. */
export function faultSteps(front) {
  const routed = new WeakSet();
  let [fault, unreachable] = [null, null];
  let counts = { acts: 0, receipts: 0 };
  /** What lets each waiting question about a receipt go on. */
  const waiting = [];

  async function handle(route) {
    const request = route.request();
    const isAct = request.postData()?.includes('"receipt":');
    if (isAct) counts.acts += 1;
    if (unreachable && request.url().includes(unreachable)) return route.abort();
    if (isAct && fault) return FAULTS[fault](route);
    if (request.url().includes("/api/receipts/")) {
      counts.receipts += 1;
      if (fault) await new Promise((resume) => waiting.push(resume));
    }
    return route.continue();
  }

  // The route stays, since Playwright would send on whatever it was holding when it was removed.
  async function intercept() {
    if (routed.has(front())) return;
    routed.add(front());
    // A request fails here when its page has been reloaded.
    await front().route("**/api/**", (route) => handle(route).catch(() => null));
  }

  return {
    /** Has each act meet this fault, or none. The page's questions about receipts wait until `heal`. */
    async inject(name) {
      await intercept();
      [fault, counts] = [name, { acts: 0, receipts: 0 }];
    },
    /** Fails each request that has this in its address, until `heal`. */
    async cutOff(part) {
      await intercept();
      unreachable = part;
    },
    heal() {
      [fault, unreachable] = [null, null];
      for (const resume of waiting.splice(0)) resume();
    },
    /** How many acts the page has sent since `inject`, and how often it has asked about a receipt. */
    counts: () => counts,
    /** Has the page read again all that it shows, and waits until a request with this in its address is over. */
    async readAgain(part) {
      const sent = front().waitForRequest((request) => request.url().includes(part));
      await front().evaluate(() => ["watched", "changed"].map((name) => dispatchEvent(new Event(name))));
      await (await sent).response();
    },
  };
}
