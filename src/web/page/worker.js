// The service worker. It shows each push and answers a tap on it, and has no part in loading the page.

/**
 * The page's type checker does not know a worker's types, so here are the parts that are used.
 * @typedef {{ title: string, body: string, session: string | null, badge: number }} Pushed
 * @typedef {{ url: string, focus(): Promise<unknown>, postMessage(message: unknown): void }} OpenPage
 * @typedef {{ waitUntil(work: Promise<unknown>): void, data: { json(): Pushed }, notification: Notification }} WorkerEvent
 * @typedef {object} WorkerScope
 * @property {ServiceWorkerRegistration} registration
 * @property {{ matchAll(options: object): Promise<OpenPage[]>, openWindow(url: string): Promise<unknown> }} clients
 * @property {() => Promise<void>} skipWaiting
 * @property {(type: string, handle: (event: WorkerEvent) => unknown) => void} addEventListener
 */

const worker = /** @type {WorkerScope} */ (/** @type {unknown} */ (self));

/** Safari ends a subscription whose push shows nothing, so it is the service that keeps quiet while the board is in
 * view. @param {Pushed} pushed */
async function showPush({ title, body, session, badge }) {
  // A session's newer notification takes the place of its older one.
  const options = { body, icon: "icon.png", tag: session ?? "", renotify: session !== null, data: { session } };
  await worker.registration.showNotification(title, options);
  await navigator.setAppBadge?.(badge).catch(() => null);
}

/** Shows a session, or the list, in the page that was used last if one is open. @param {string | null} session */
async function openBoard(session) {
  const { scope } = worker.registration;
  const hash = session ? `#${new URLSearchParams({ session })}` : "";
  const pages = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  const page = pages.find(({ url }) => url.startsWith(scope));
  if (!page) return worker.clients.openWindow(scope + hash);
  page.postMessage({ hash });
  return page.focus();
}

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("push", (event) => event.waitUntil(showPush(event.data.json())));
worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openBoard(event.notification.data.session));
});
