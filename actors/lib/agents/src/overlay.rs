//! Adds what a link says to what an agent's files and screen have shown.

use std::sync::Arc;

use holdfast_protocol::session::{Ask, AskKind, Status};
use holdfast_protocol::usage::PlanLimit;
use serde_json::Value;

use crate::adapter::{AgentState, signal};
use crate::builtin;
use crate::native::{Form, Given, Link, Window};

/// The request behind a row's ask, for the link to answer.
#[derive(Clone)]
pub struct OpenRequest {
    pub id: String,
    /// The ask as the link has it. The row may show the options of the screen instead.
    pub ask: Ask,
    /// The answers to the questions before this one.
    pub given: Vec<Given>,
    pub is_last: bool,
    pub is_inferred: bool,
    pub body: Arc<Value>,
    pub reply: fn(&Value, &[Given]) -> Value,
}

/// Gives the request behind the ask that `seen` then has, if the link can answer that.
pub fn overlay(seen: &mut AgentState, link: &Link, has_screen: bool) -> Option<OpenRequest> {
    let interface = builtin::interface(&seen.kind)?;
    let state = &link.state;
    seen.is_linked = true;
    seen.signals.push(signal("link", state.status.map_or("open", Status::name), None));
    seen.plan_limits = state.limits.iter().map(|window| plan_limit(window, seen)).collect();
    if state.conversation.is_some() && state.conversation != seen.identity.conversation {
        hold_back(seen);
        return None;
    }
    let request = state.requests.first();
    let Some((request, form)) = request.and_then(|it| Some((it, (interface.form)(&it.body)?)))
    else {
        without_request(seen);
        return None;
    };
    let given = if link.given.0 == request.id { link.given.1.clone() } else { Vec::new() };
    let ask = form.asks.get(given.len())?.clone();
    // Of several requests, the screen may show any.
    let trusts_screen = has_screen && state.requests.len() == 1;
    if form.needs_keys && has_screen && !trusts_screen {
        return None;
    }
    let Some(shown) = shown_ask(seen, &form, &ask, trusts_screen) else {
        hold_back(seen);
        return None;
    };
    // With the options' source and number in it, no position is ever read against another list.
    let is_own = shown.options == ask.options;
    let id = format!("{}/{}/{is_own}/{}", request.id, given.len(), shown.options.len());
    (seen.status, seen.ask, seen.is_ask_whole) = (Status::Waiting, Some(Ask { id, ..shown }), true);
    seen.dialog = None;
    let is_for_keys = form.needs_keys || form.is_inferred && has_screen;
    (!is_for_keys).then(|| OpenRequest {
        id: request.id.clone(),
        is_last: given.len() + 1 == form.asks.len(),
        is_inferred: form.is_inferred,
        body: request.body.clone(),
        reply: interface.reply,
        ask,
        given,
    })
}

/// Keeps the row as it was for a moment, in which the link and the other signals come to agree.
fn hold_back(seen: &mut AgentState) {
    (seen.next_look.unsettled, seen.next_look.is_redrawing) = (true, true);
}

/// A dialog that the link does not list is about to be listed, has just been answered, or is one
/// that the link never lists.
fn without_request(seen: &mut AgentState) {
    match &seen.ask {
        Some(ask) if ask.kind != AskKind::Dialog => hold_back(seen),
        None if seen.status == Status::Waiting => {
            let text = "A dialog is open in its terminal".to_owned();
            seen.ask = Some(Ask { text, ..Ask::default() });
            hold_back(seen);
        }
        _ => {}
    }
}

/// The ask to publish, once the dialog is there. Its text is the link's. Its options are the
/// screen's where there is one, since the terminal may offer more than the link can do.
fn shown_ask(seen: &mut AgentState, form: &Form, ask: &Ask, has_screen: bool) -> Option<Ask> {
    let on_screen = seen.ask.as_ref().filter(|it| it.kind == ask.kind && !it.options.is_empty());
    let options = on_screen.filter(|_| has_screen).map(|shown| shown.options.clone());
    let is_open = match form.is_inferred {
        true => options.is_some() || !has_screen,
        false => seen.status == Status::Waiting,
    };
    if !is_open {
        return None;
    }
    let is_wanted = has_screen && ask.kind != AskKind::Question;
    let options = options.filter(|_| is_wanted);
    let lacks_options = is_wanted && options.is_none();
    (seen.next_look.unsettled, seen.next_look.is_redrawing) = (lacks_options, lacks_options);
    let own = || if form.needs_keys { Vec::new() } else { ask.options.clone() };
    Some(Ask { options: options.unwrap_or_else(own), ..ask.clone() })
}

fn plan_limit(window: &Window, seen: &AgentState) -> PlanLimit {
    let mut chosen = seen.resuming.variables.iter().filter(|(name, _)| *name != "HOME");
    PlanLimit {
        profile: chosen.find_map(|(_, value)| value.clone()),
        window: match &*window.window {
            "five_hour" => "5h".to_owned(),
            "seven_day" => "7d".to_owned(),
            other => other.replace('_', " "),
        },
        percent_used: window.percent_used.round() as u32,
        resets_at: window.resets_at,
    }
}
