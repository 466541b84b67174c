// A session's pull requests: their links, and the form that corrects one.

import { defineAct } from "../core/acts.js";
import { pathOf } from "../core/api.js";
import { h, submitted } from "../core/dom.js";
import { draft, drafted, dropSent } from "../core/drafts.js";
import { screenView } from "../core/frame.js";
import { icon } from "../core/icons.js";
import { notifyFailure } from "../core/notices.js";
import { closeSheet, openSheet, sheetButtons } from "../core/sheet.js";

const FORM = "Pull request";

/** @param {{ durable: boolean }} reply */
export function reportUnsaved({ durable }) {
  if (!durable) notifyFailure("Done, but not yet saved: the store is failing.");
}

const feedback = defineAct("feedback");
const correct = defineAct("correct", {
  done(/** @type {{ durable: boolean }} */ reply, /** @type {[string, string][]} */ sent) {
    for (const [name, text] of sent) dropSent(name, text);
    closeSheet(FORM);
    reportUnsaved(reply);
  },
});

/** @param {Pr} pr */
const nameOf = (pr) => `${pr.repo}${pr.url.includes("/merge_requests/") ? "!" : "#"}${pr.number}`;

/** @param {Pr} pr */
const troublesOf = (pr) =>
  [
    pr.checks === "failing" && "checks failing",
    pr.review === "changes_requested" && "changes requested",
    pr.conflicts && "conflicts",
  ].filter(Boolean);

/** @param {Pr} pr */
export function prLink(pr) {
  const href = /^https?:\/\//i.test(pr.url) ? pr.url : undefined;
  return h(
    "span",
    { key: pr.url, class: `pr ${pr.status}` },
    h("a", { href, target: "_blank", rel: "noopener noreferrer" }, nameOf(pr)),
    pr.status !== "active" && h("span", { class: "tag" }, pr.status),
    pr.state && pr.state !== "open" && h("span", { class: "tag" }, pr.state),
    troublesOf(pr).map((words) => h("span", { class: "tag trouble" }, words)),
    pr.checks === "pending" && h("span", { class: "tag" }, "checks running"),
    pr.review === "approved" && h("span", { class: "tag" }, "approved"),
    pr.title && h("span", { class: "pr-title" }, pr.title),
  );
}

/** @type {SessionScreen} */
export const prsScreen = {
  view(row) {
    const records = [...row.prs, ...(row.pr_history ?? [])].map((pr) => recordView(row, pr));
    const body = h(
      "div",
      { class: "scroll padded", tabindex: 0 },
      h("h3", {}, "Pull requests"),
      records.length === 0 && h("p", { class: "quiet" }, "This session has worked on none."),
      records,
      h("button", { key: "add", id: "add-pr", onclick: () => showForm(row) }, icon("plus"), "Add a pull request"),
    );
    return screenView({ name: "prs", label: "Pull requests", body });
  },
};

/** @param {Session} row @param {Pr} pr */
function recordView(row, pr) {
  const send = {
    ...feedback.button(pr.url),
    onclick: () => feedback.run(pr.url, "feedback", { pr: pr.url, send: true }),
  };
  return h(
    "div",
    { key: pr.url, class: "card" },
    prLink(pr),
    h("p", { class: "quiet" }, pr.context),
    h(
      "div",
      { class: "buttons" },
      h("button", { "aria-label": `Correct ${nameOf(pr)}`, onclick: () => showForm(row, pr) }, "Correct"),
      pr.status === "active" && pr.state === "open" && h("button", send, "Send its feedback"),
    ),
  );
}

/** @param {Session} row @param {Pr} [known] */
function showForm(row, known) {
  const [reference, context] = [`pr ${row.id}`, `context ${row.id} ${known?.url ?? ""}`];
  const onsubmit = submitted((fields) => {
    const body = { pr: known?.url ?? draft(reference), status: fields.get("status"), context: draft(context) || null };
    const typed = known ? [context] : [reference, context];
    correct.run(
      row.id,
      pathOf(row, "pr"),
      body,
      typed.map((name) => [name, draft(name)]),
    );
  });
  const field = (/** @type {string} */ label, /** @type {View} */ control) =>
    h("label", { class: "field" }, label, control);
  const option = (/** @type {string} */ status) => h("option", { selected: status === known?.status }, status);
  const name = { name: "pr", required: true, autofocus: true, autocapitalize: "off", placeholder: "acme/api#12" };
  const why = { name: "context", required: !known, placeholder: known?.context, autocomplete: "off" };
  const view = () => [
    h(
      "form",
      { class: "form", onsubmit },
      known ? h("p", {}, nameOf(known)) : field("Name or address", h("input", { ...name, ...drafted(reference) })),
      field("Status", h("select", { name: "status" }, ["active", "done", "removed"].map(option))),
      field(
        known ? "What this session does there (optional)" : "What this session does there",
        h("input", { ...why, ...drafted(context) }),
      ),
      sheetButtons(h("button", { class: "primary", ...correct.button(row.id) }, "Save")),
    ),
  ];
  openSheet({ title: FORM, view });
}
