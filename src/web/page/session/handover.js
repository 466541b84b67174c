// Handing a session's work over to another agent.

import { defineAct, wordsOf } from "../core/acts.js";
import { replace, sessionAddress } from "../core/address.js";
import { pathOf } from "../core/api.js";
import { h, submitted } from "../core/dom.js";
import { draft, drafted, dropSent } from "../core/drafts.js";
import { Loaded, notLoadedView } from "../core/loading.js";
import { notify } from "../core/notices.js";
import { closeSheet, openSheet, sheetButtons } from "../core/sheet.js";
import { state } from "../core/state.js";
import { openRow } from "./finding.js";

const handOver = defineAct("hand over", {
  done(/** @type {Worded & { session: string }} */ reply, /** @type {{ id: string, note: string }} */ { id, note }) {
    dropSent(`brief ${id}`, note);
    if (openRow()?.id === id) replace(sessionAddress(reply.session));
    notify(wordsOf(reply));
  },
});

/** @param {Session} row */
export function showHandOver(row) {
  const { id } = row;
  /** @type {Loaded<Choices>} */
  const choices = new Loaded();
  const load = () => choices.load("choices");
  const onsubmit = submitted((fields) => {
    const note = draft(`brief ${id}`);
    closeSheet();
    notify(`Handing ${row.name} over…`);
    handOver.run(id, pathOf(row, "handoff"), { agent: fields.get("agent"), prompt: note.trim() || null }, { id, note });
  });
  const form = (/** @type {AgentChoice[]} */ agents) => {
    const others = agents.toSorted((a, b) => Number(a.kind === row.agent?.kind) - Number(b.kind === row.agent?.kind));
    return h(
      "form",
      { class: "form", onsubmit },
      h("p", {}, "Its agent ends, and another carries on in the same folder with a brief of the work so far."),
      h(
        "label",
        { class: "field" },
        "Agent",
        h(
          "select",
          { name: "agent", required: true },
          others.map(({ kind, name }) => h("option", { key: kind, value: kind }, name)),
        ),
      ),
      h("label", { class: "field" }, "What it should do next (optional)", h("textarea", drafted(`brief ${id}`))),
      sheetButtons(h("button", { class: "primary decisive", ...handOver.button(id) }, "Hand over")),
    );
  };
  openSheet({
    title: `Hand ${row.name} over`,
    view: () => [choices.value ? form(choices.value.agents) : notLoadedView(choices.failure, load)],
    facts: () => [state.sessions.get(id)?.status, state.sessions.get(id)?.agent],
  });
  load();
}
