//! One client's requests and notifications, over any transport.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::backlog::EventBacklog;
use super::dialect::{Dialect, OutboundMessage, RequestDispatcher, RequestGuard};
use super::framing::Frame;
use crate::app::App;
use crate::protocol::{MethodCall, MethodTable};
use crate::services::client::Client;
use crate::services::events::EventStream;

/// A client's requests at work. Further ones are read as these end.
const IN_FLIGHT: usize = 1024;

/// A client that has connected. Events from this moment on are kept for it.
pub struct Connection {
    dispatcher: Arc<RequestDispatcher>,
    events: EventStream,
}

impl Connection {
    pub fn new(app: &Arc<App>, methods: Arc<MethodTable>) -> Self {
        let client = Client::connect();
        let events = app.events.subscribe(&client);
        let call = MethodCall { app: Arc::clone(app), client };
        Self { dispatcher: Arc::new(RequestDispatcher::new(methods, call, None)), events }
    }

    /// For a client that is known already, and may make only the requests that `guard` lets through.
    pub fn guarded(
        call: MethodCall,
        events: EventStream,
        methods: Arc<MethodTable>,
        guard: Arc<dyn RequestGuard>,
    ) -> Self {
        Self { dispatcher: Arc::new(RequestDispatcher::new(methods, call, Some(guard))), events }
    }

    /// Returns once the client has stopped sending or has gone, and all that it sent is answered.
    pub async fn serve(
        self,
        mut incoming: mpsc::Receiver<Frame>,
        outgoing: mpsc::Sender<OutboundMessage>,
    ) {
        let Some(first) = incoming.recv().await else { return };
        // A client of the older dialect would take a notification for a reply.
        let wants_events = AtomicBool::new(!Dialect::Older.is_spoken_in(&first));
        let mut requests = JoinSet::new();
        let take_requests = async {
            requests.spawn(answer(Arc::clone(&self.dispatcher), first, outgoing.clone()));
            loop {
                tokio::select! {
                    frame = incoming.recv(), if requests.len() < IN_FLIGHT => {
                        let Some(frame) = frame else { break };
                        if !wants_events.load(Ordering::Relaxed) {
                            let is_standard = Dialect::Standard.is_spoken_in(&frame);
                            wants_events.store(is_standard, Ordering::Relaxed);
                        }
                        requests.spawn(answer(Arc::clone(&self.dispatcher), frame, outgoing.clone()));
                    }
                    Some(_) = requests.join_next() => {}
                }
            }
        };
        tokio::select! {
            () = take_requests => {}
            () = forward_events(self.events, &wants_events, &outgoing) => {}
            () = outgoing.closed() => {}
        }
        requests.join_all().await;
    }
}

async fn answer(
    dispatcher: Arc<RequestDispatcher>,
    frame: Frame,
    outgoing: mpsc::Sender<OutboundMessage>,
) {
    if let Some(reply) = dispatcher.answer(frame).await {
        // This fails only if the client has gone.
        outgoing.send(reply).await.ok();
    }
}

/// Keeps taking events while the client does not read, so that they are merged and not lost.
async fn forward_events(
    mut events: EventStream,
    wants_events: &AtomicBool,
    outgoing: &mpsc::Sender<OutboundMessage>,
) {
    let mut backlog = EventBacklog::default();
    loop {
        tokio::select! {
            biased;
            Ok(room) = outgoing.reserve(), if !backlog.is_empty() => {
                if let Some(event) = backlog.pop() {
                    room.send(OutboundMessage::notification(&event));
                }
            }
            event = events.next() => {
                let Some(event) = event else { return };
                if wants_events.load(Ordering::Relaxed) {
                    backlog.push(event);
                }
            }
        }
    }
}
