// Letting this browser in, with a token or a pairing code, and saying why it is locked out.

import { call, hasToken, useToken } from "./core/api.js";
import { h, submitted } from "./core/dom.js";
import { redraw } from "./core/state.js";
import { reconnect } from "./core/stream.js";

const DEVICES = ["iPhone", "iPad", "Android", "Windows", "Mac", "Linux"];

/** Why the last pairing code did not work. */
let refusal = "";

/** Takes a token, a pairing code, or an address that holds either. @param {string} text */
export async function unlock(text) {
  const token = text.match(/\b[0-9a-f]{32,40}\b/i)?.[0];
  refusal = "";
  if (token || text.includes("#token=")) useToken(token ?? "wrong");
  else {
    const name = DEVICES.find((device) => navigator.userAgent.includes(device));
    await call("pair", { code: text.split("#pair=").at(-1)?.trim(), name }).then(
      (paired) => useToken(paired.token),
      (error) => {
        refusal = error.message;
      },
    );
  }
  reconnect();
  redraw();
}

export function lockedView() {
  const onsubmit = submitted((fields, form) => {
    unlock(String(fields.get("token")));
    form.reset();
  });
  const field = { name: "token", required: true, autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  return h(
    "form",
    { class: "locked", onsubmit },
    h("h2", {}, "This browser has no valid token"),
    (refusal || hasToken()) &&
      h("p", { class: "bad", role: "alert" }, refusal || "Its token is wrong, or was revoked."),
    h("p", {}, "Run ", h("code", {}, "holdfast web pair"), ", and scan its QR code or type its code here."),
    h("p", { class: "quiet" }, "The address that ", h("code", {}, "holdfast web"), " printed works too."),
    h("input", { ...field, "aria-label": "Pairing code, address or token" }),
    h("button", { class: "primary" }, "Unlock"),
  );
}
