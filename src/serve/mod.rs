//! The hook over HTTP: one request is one event.

mod connections;
mod guard;
mod wire;

use std::net::{TcpListener, TcpStream};
use std::sync::atomic::AtomicU64;

pub use connections::bind;
pub use guard::Guard;
use wire::{Connection, Refusal};

use crate::clients::{self, Decision, Decoded, RawPayload};
use crate::hook::live::Hook;
use crate::model::{EventKind, FaultKind, path};

const NO_ROUTE: Refusal = Refusal(404, "no such route; events go to /hooks/pre-tool-use and the like");
const NOT_POST: Refusal = Refusal(405, "events are sent with POST");

#[derive(Clone, Copy)]
pub struct Server<'a> {
    /// Its `home` is the server's own.
    pub hook: Hook<'a>,
    pub guard: &'a Guard,
    /// Warns the operator. The message never contains data from a request.
    pub warn: &'a (dyn Fn(&str) + Sync),
}

impl Server<'_> {
    /// Serves until the process is ended.
    pub fn run(&self, listeners: &[TcpListener]) {
        let held = AtomicU64::new(0);
        connections::accept(listeners, &|stream| self.serve(stream, &held));
    }

    fn serve(&self, stream: &TcpStream, held: &AtomicU64) {
        let mut connection = Connection::new(stream, held);
        let mut server = *self;
        let answer = server.answer(&mut connection);
        if let Err(Refusal(status, why)) = answer {
            (self.warn)(&format!("answered a request with {status}: {why}"));
        }
        connection
            .finish(answer.map(|reply| server.hook.client.encode(reply).unwrap_or_else(|| "{}".into())));
    }

    /// The hook's client becomes the one that sent the payload.
    fn answer(&mut self, connection: &mut Connection<'_>) -> Result<Decision, Refusal> {
        let head = connection.head()?;
        self.guard.authorize(&head)?;
        let route = head.path.strip_prefix("/hooks/").ok_or(NO_ROUTE)?.replace(['-', '_', '/'], "");
        if head.method != "POST" {
            return Err(NOT_POST);
        }
        guard::require_json(&head)?;
        let routed = EventKind::named(&route);
        let (payload, read_error) = connection.payload(&head, |body| {
            let raw = RawPayload::read(body);
            let sender = clients::sender(self.hook.client, &raw);
            if sender.profile().kind != std::mem::replace(&mut self.hook.client, sender).profile().kind {
                (self.warn)(&format!(
                    "an event came from {}, and was handled as that",
                    sender.profile().title
                ));
            }
            sender.decode_raw(raw, routed)
        })?;
        // An event that pd does not know is recorded too, if the route has its name.
        if routed.is_none() && !route.eq_ignore_ascii_case(payload.event.name()) {
            return Err(NO_ROUTE);
        }

        let input_error = read_error.or(payload.fault.map(|fault| {
            Refusal(if fault.kind == FaultKind::TooLarge { 413 } else { 400 }, fault.kind.describe())
        }));
        if let Some(input_error) = input_error.filter(|_| {
            payload.session_id.is_empty() && payload.event.call(0).is_none_or(|call| call.tool.is_empty())
        }) {
            return Err(input_error);
        }
        // The client runs the call on any status but 200, so a gated call gets a decision even after an error.
        let gated = self.hook.enforce && payload.event.is_gate();
        match (self.record(&payload), input_error) {
            (_, Some(input_error)) if !gated => Err(input_error),
            (reply, Some(Refusal(_, why))) if reply.objection.is_none() => Ok(Decision::unanalysed(why)),
            (reply, _) => Ok(reply),
        }
    }

    fn record(&self, payload: &Decoded) -> Decision {
        let home = self.home_of(&payload.transcript_path);
        let mut handled = Hook { home: &home, ..self.hook }.handle(payload, chrono::Utc::now);
        if let Err(error) = handled.stored {
            // Report only the kind of error, because its text may name the session.
            let message = format!("could not record an event ({}); check the audit folder", error.kind());
            (self.warn)(&message);
            // An objection already includes a message about the failure.
            if handled.decision.objection.is_none() {
                handled.decision.messages.push(format!("pd serve {message}"));
            }
        }
        handled.decision
    }

    /// The agent's home, which is not the server's when they run as different users.
    fn home_of(&self, transcript: &str) -> String {
        let own = self.hook.home;
        if path::within(&self.hook.client.folders(own).config, transcript) {
            return own.into();
        }
        self.hook.client.folders_of_transcript(transcript).map_or(own.into(), |folders| folders.home.into())
    }
}
