// Letting this browser in, with a pairing code or a token, and saying why it is locked out.

import { ARRIVAL_MS, call, Failure, hasToken, keepToken, useToken } from "./core/api.js";
import { h, submitted } from "./core/dom.js";
import { draft, drafted, setDraft } from "./core/drafts.js";
import { notifyFailure } from "./core/notices.js";
import { closeSheet, openSheet } from "./core/sheet.js";
import { redraw, state } from "./core/state.js";
import { lasting, randomId } from "./core/storage.js";
import { reconnect } from "./core/stream.js";
import { age } from "./core/time.js";

const DEVICES = ["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];
/** The shared token has 32 digits. */
const OWN_TOKEN_DIGITS = 40;
/** The name of the field's draft. */
const CODE = "pairing code";
/** Where the receipt of a pairing is kept until its response has come, so that the server gives that again. */
const RECEIPT = "pairing receipt";
const QUESTION = "Is this device paired already?";

/** @typedef {{ namesakes: { name: string, paired_at: string }[], free_name: string }} Question */

/** Why the last pairing code did not work. */
let refusal = "";
let isPairing = false;
/** The server knows devices of this kind, and asks whether this is one. @type {(Question & { code: string }) | null} */
let question = null;

export function deviceName() {
  const name = DEVICES.find((device) => navigator.userAgent.includes(device)) ?? "Browser";
  // An iPad calls itself a Mac.
  return name === "Mac" && navigator.maxTouchPoints > 1 ? "iPad" : name;
}

/** Goes on with a token that the server has just given. @param {string} token */
export function adoptToken(token) {
  useToken(token);
  keepToken();
  reconnect();
}

async function isPaired() {
  if (lasting.get("token").length !== OWN_TOKEN_DIGITS) return false;
  /** @type {{ device: string | null } | null} */
  const known = await call("push", undefined, ARRIVAL_MS).catch(() => null);
  return Boolean(known?.device);
}

/** Without a `name`, the server may answer with a question. @param {string} code @param {string} [name] */
async function pair(code, name) {
  if (isPairing) return;
  const receipt = lasting.get(RECEIPT) || randomId() + randomId();
  lasting.set(RECEIPT, receipt);
  [isPairing, refusal] = [true, ""];
  if (state.link === "locked") redraw();
  /** @returns {Promise<Question | { token: string }>} */
  const send = () => call("pair", { code, name: name ?? deviceName(), ask: !name, receipt }, ARRIVAL_MS);
  try {
    const reply = await send().catch((failure) => (failure.kind === "no_reply" ? send() : Promise.reject(failure)));
    question = "token" in reply ? null : { ...reply, code };
    if ("token" in reply) {
      adoptToken(reply.token);
      lasting.set(RECEIPT, "");
    }
  } catch (failure) {
    if (!(failure instanceof Failure)) throw failure;
    refusal = failure.kind === "no_reply" ? `${failure.message}. Try the same code again.` : failure.message;
    if (failure.kind !== "no_reply") question = null;
    if (state.link === "live") notifyFailure(refusal);
  } finally {
    isPairing = false;
  }
  redraw("unasked");
}

/** Takes a token, a pairing code, or an address that holds either. @param {string} text */
export async function unlock(text) {
  const token = text.match(/\b[0-9a-f]{32,40}\b/i)?.[0];
  [refusal, question] = ["", null];
  if (token || text.includes("#token=")) {
    // A paired browser stays itself when an address with the shared token is opened in it.
    if (!(await isPaired())) useToken(token ?? "wrong");
    reconnect();
    return redraw();
  }
  const code = text.split("#pair=").at(-1)?.trim() ?? "";
  setDraft(CODE, code);
  await pair(code);
}

/** @param {Question & { code: string }} asked */
function choicesView({ namesakes, free_name, code }) {
  /** @param {string} name @param {string} label @param {string} note */
  const choice = (name, label, note) => {
    const onclick = () => {
      closeSheet();
      pair(code, name);
    };
    return h("button", { key: name, type: "button", "aria-disabled": isPairing, onclick }, label, h("small", {}, note));
  };
  return [
    h("p", {}, "A device counts once, however many of its browsers you pair."),
    h(
      "div",
      { class: "namesakes" },
      namesakes.map(({ name, paired_at }) => choice(name, `Yes, it is “${name}”`, `Paired ${age(paired_at)} ago`)),
      choice(free_name, "No, it is another", `It will be called “${free_name}”`),
    ),
  ];
}

function codeView() {
  const field = { name: "token", required: true, autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  return [
    h(
      "p",
      {},
      "On your computer, run ",
      h("code", {}, "holdfast web pair"),
      ". Scan its QR code, or type its code here.",
    ),
    h("p", { class: "quiet" }, "The address that ", h("code", {}, "holdfast web"), " prints works here too."),
    h("label", { class: "field" }, "Pairing code", h("input", { ...field, enterkeyhint: "go", ...drafted(CODE) })),
    h("button", { class: "primary", "aria-disabled": isPairing, "aria-busy": isPairing }, "Pair"),
  ];
}

export function lockedView() {
  const complaint = refusal || (hasToken() && !question && "This browser's token is wrong, or was revoked.");
  return h(
    "form",
    { class: "locked", onsubmit: submitted(() => unlock(draft(CODE))) },
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", {}, question ? QUESTION : "Pair with Holdfast"),
    h("div", { key: question ? "question" : "code", class: "form" }, question ? choicesView(question) : codeView()),
    h("p", { class: "bad", role: "alert" }, complaint),
  );
}

addEventListener("watched", () => {
  setDraft(CODE, "");
  // A browser that has the shared token is let in while its question is still open.
  const asked = question;
  [refusal, question] = ["", null];
  if (asked) openSheet({ title: QUESTION, view: () => choicesView(asked) });
});
