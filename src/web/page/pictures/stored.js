// Showing a picture that the service has. An `img` cannot send the token, so each is fetched once it comes into view.

import { failureOf, request } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { openSheet } from "../core/sheet.js";

const FETCH_TIMEOUT_MS = 60_000;
/** More than a screen shows. */
const MAX_REMEMBERED = 30;

/** By id, oldest first. @type {Map<string, Blob>} */
const remembered = new Map();

/** @param {string} id @param {Blob} blob */
export function remember(id, blob) {
  remembered.set(id, blob);
  for (const old of [...remembered.keys()].slice(0, -MAX_REMEMBERED)) remembered.delete(old);
}

/** @param {string} id @param {string} session The session that was sent it, which may be on another machine. */
export async function fetchPicture(id, session) {
  const known = remembered.get(id);
  if (known) return known;
  const path = `pictures/${encodeURIComponent(id)}?${new URLSearchParams({ session })}`;
  const response = await request(path, AbortSignal.timeout(FETCH_TIMEOUT_MS));
  if (!response.ok) throw await failureOf(response);
  const blob = await response.blob();
  remember(id, blob);
  return blob;
}

/** A thumbnail, which opens the whole picture. @param {string} url @param {string} label */
export function thumbnail(url, label) {
  const view = () => [h("img", { class: "whole-picture", src: url, alt: label })];
  const onclick = () => openSheet({ title: label, view });
  return h("button", { type: "button", class: "thumbnail", onclick }, h("img", { src: url, alt: label }));
}

const sight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting && target instanceof Stored) target.load();
});

/** It draws itself, so that the view of a long conversation need not be built again when a picture arrives. */
class Stored extends HTMLElement {
  #url = "";

  connectedCallback() {
    sight.observe(this);
  }

  disconnectedCallback() {
    sight.unobserve(this);
    URL.revokeObjectURL(this.#url);
  }

  async load() {
    sight.unobserve(this);
    const { id = "", session = "", label = "" } = this.dataset;
    try {
      const blob = await fetchPicture(id, session);
      if (!this.isConnected) return;
      URL.revokeObjectURL(this.#url);
      this.#url = URL.createObjectURL(blob);
      patch(this, [thumbnail(this.#url, label)]);
    } catch (failure) {
      const words = Reflect.get(Object(failure), "kind") === "not_found" ? "No longer stored" : "Not loaded. Retry";
      const props = { key: "failed", type: "button", class: "thumbnail missing", onclick: () => this.load() };
      patch(this, [h("button", props, icon("picture"), words)]);
    }
  }
}

customElements.define("stored-picture", Stored);
