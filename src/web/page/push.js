// Web Push in this browser: turning it on and off, keeping its subscription good, and keeping it quiet while the
// board is in view.

import { defineAct } from "./core/acts.js";
import { go } from "./core/address.js";
import { ARRIVAL_MS, call, Failure } from "./core/api.js";
import { h } from "./core/dom.js";
import { notify, notifyFailure } from "./core/notices.js";
import { openSheet } from "./core/sheet.js";
import { isWatched, needsUser, state } from "./core/state.js";
import { lasting, randomId } from "./core/storage.js";
import { adoptToken, deviceName } from "./lock.js";

/** The service's lease lasts 25 s. */
const LEASE_RENEWAL_MS = 10_000;
const TURN_ON = "Turn on notifications";

/** @typedef {{ key: string, device: string | null, endpoint: string | null }} Known */
/** A browser that came with the shared token is given its own. @typedef {{ device: string, token?: string }} Subscribed */

const pageId = randomId();
/** The page's policy lets a script's address pass only through this. */
const trusted = Reflect.get(window, "trustedTypes")?.createPolicy("worker", { createScriptURL: () => "worker.js" });

/** Whether this page is talking to the browser's push service. */
let isSubscribing = false;

const isWanted = () => lasting.get("push") !== "";

const turningOn = defineAct("push-on", {
  /** @param {Subscribed} reply */
  done({ device, token }) {
    if (token) adoptToken(token);
    lasting.set("push", "on");
    notify(token ? `Notifications are on. This browser is now paired as ${device}.` : "Notifications are on.");
    renewLease();
  },
});

const turningOff = defineAct("push-off", {
  done() {
    lasting.set("push", "");
    notify("Notifications are off.");
  },
});

const isBusy = () => isSubscribing || turningOn.isPending() || turningOff.isPending();

/** Why this browser cannot be notified, in short and with the remedy. */
function obstacle() {
  if (!isSecureContext) {
    const remedy =
      "Browsers allow notifications only over HTTPS. Put an HTTPS proxy in front of Holdfast, and open the board at its address.";
    return { note: "They need an HTTPS address", remedy };
  }
  if (!("PushManager" in window && "Notification" in window && "serviceWorker" in navigator)) {
    if (["iPhone", "iPad"].includes(deviceName()) && !Reflect.get(navigator, "standalone")) {
      const remedy =
        "Tap Share, and then Add to Home Screen. Open Holdfast from there, pair it with a new code, and turn notifications on.";
      return { note: "Add Holdfast to your Home Screen first", remedy };
    }
    const remedy =
      "This browser has no Web Push. A private window often lacks it, and an iPhone needs iOS 16.4 or later.";
    return { note: "This browser cannot show them", remedy };
  }
  if (Notification.permission !== "denied") return null;
  const remedy =
    "Notifications from Holdfast are blocked. Allow them in this site's settings in your browser, or in the phone's settings, and try again.";
  return { note: "They are blocked in this browser", remedy };
}

async function pushManager() {
  await navigator.serviceWorker.register(trusted?.createScriptURL("") ?? "worker.js");
  return (await navigator.serviceWorker.ready).pushManager;
}

/** @param {PushSubscription} subscription */
function keyOf({ options }) {
  const base64 = btoa(String.fromCharCode(...new Uint8Array(options.applicationServerKey ?? new ArrayBuffer(0))));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** The browser's subscription. One that the service has dropped may have expired unknown to the browser, so it is
 * replaced, as is one that was made for another key. @param {Known} known */
async function subscribe({ key, device, endpoint }) {
  const manager = await pushManager();
  const old = await manager.getSubscription();
  if (old && keyOf(old) === key && (endpoint || !device)) return old;
  await old?.unsubscribe();
  return manager.subscribe({ userVisibleOnly: true, applicationServerKey: key });
}

async function turnOn() {
  if (isBusy()) return;
  // Safari asks the user only in direct answer to a tap.
  if ((await Notification.requestPermission()) !== "granted") {
    return notifyFailure("Notifications were not allowed, so they stay off.");
  }
  isSubscribing = true;
  try {
    const subscription = await subscribe(await call("push"));
    if (state.link !== "live") throw new Failure("no_reply", "Holdfast cannot be reached, so notifications stay off.");
    await turningOn.run("", "push/on", { subscription, name: deviceName() });
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    notifyFailure(error instanceof Failure ? cause : `This browser's push service refused: ${cause}`);
  } finally {
    isSubscribing = false;
  }
}

/** Gives the service the browser's subscription again, if either has lost or changed it. */
async function renewSubscription() {
  if (!isWanted() || isBusy()) return;
  isSubscribing = true;
  try {
    /** @type {Known} */
    const known = await call("push");
    if (obstacle() || Notification.permission !== "granted") throw new Error("the permission was withdrawn");
    const subscription = await subscribe(known);
    if (subscription.endpoint === known.endpoint || !isWanted()) return;
    // With no name, the shared token does not pair a browser again that has been revoked.
    /** @type {Subscribed} */
    const { token } = await call("push/on", { subscription });
    if (token) adoptToken(token);
  } catch (error) {
    // An outage passes, and the next renewal of the lease tries again.
    if (error instanceof Failure && !["refused", "usage"].includes(error.kind)) return;
    lasting.set("push", "");
    call("push/off", {}).catch(() => null);
    notifyFailure("Notifications have stopped in this browser.", { label: "Turn on", run: () => pushItem().run() });
  } finally {
    isSubscribing = false;
  }
}

/** @param {boolean} visible @returns {Promise<{ subscribed: boolean }>} */
const tellInView = (visible) => call("push/in-view", { page: pageId, visible }, ARRIVAL_MS);

async function renewLease() {
  if (!isWanted() || !isWatched()) return;
  const reply = await tellInView(true).catch(() => null);
  if (!reply?.subscribed) await renewSubscription();
  await closeOldNotifications().catch(() => null);
}

/** Takes away the notifications whose sessions no longer need the user. */
async function closeOldNotifications() {
  const registration = await navigator.serviceWorker.getRegistration();
  for (const notification of (await registration?.getNotifications()) ?? []) {
    const row = state.sessions.get(notification.data.session);
    if (isWatched() && !(row && needsUser(row))) notification.close();
  }
}

export function startPush() {
  navigator.serviceWorker?.addEventListener("message", ({ data }) => go(data.hash));
  addEventListener("watched", () => renewLease().then(renewSubscription));
  // Another tab has turned notifications on, and may have been given this browser's own token.
  addEventListener("storage", ({ key }) => key === "push" && renewSubscription());
  document.addEventListener("visibilitychange", () => {
    if (document.hidden && isWanted()) tellInView(false).catch(() => null);
  });
  setInterval(renewLease, LEASE_RENEWAL_MS);
}

/** The entry of the list's menu. @returns {import("./core/sheet.js").MenuItem} */
export function pushItem() {
  const found = obstacle();
  if (found) {
    const run = () => openSheet({ title: "Notifications", view: () => [h("p", {}, found.remedy)] });
    return { icon: "bell", label: TURN_ON, note: found.note, run };
  }
  const note = isBusy() ? "One moment…" : undefined;
  if (!isWanted()) return { icon: "bell", label: TURN_ON, note, run: turnOn };
  return { icon: "bell", label: "Turn off notifications", note, run: () => turningOff.run("", "push/off") };
}
