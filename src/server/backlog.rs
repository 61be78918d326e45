//! The notifications that a client has yet to read, in bounded memory.

use std::collections::VecDeque;

use crate::services::events::Event;

/// Up to this many, a client gets every event. Past it, a new event replaces those that it outdates.
const KEPT_UNMERGED: usize = 256;

/// Past this many, all are dropped for one that tells the client to read everything again.
const MAX_EVENTS: usize = 1024;

/// The events that wait for one client, oldest first.
#[derive(Default)]
pub struct EventBacklog(VecDeque<Event>);

impl EventBacklog {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.0.pop_front()
    }

    pub fn push(&mut self, mut event: Event) {
        if self.0.len() >= KEPT_UNMERGED {
            self.0.retain(|older| !event.absorb(older));
        }
        if self.0.len() >= MAX_EVENTS {
            self.0 = VecDeque::from([Event::EventsMissed {}]);
        }
        self.0.push_back(event);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::services::events::ChangedPart;

    fn updated(target: &str, changed: ChangedPart, thread: &str) -> Event {
        Event::PullUpdated {
            target: target.into(),
            head_sha: "c0ffee".into(),
            changed: vec![changed],
            threads: Some(vec![thread.into()]),
        }
    }

    fn drained(mut backlog: EventBacklog) -> Vec<Value> {
        std::iter::from_fn(|| backlog.pop()).map(|event| json!(event)).collect()
    }

    #[test]
    fn a_flood_about_one_pull_request_keeps_all_that_changed() {
        let mut backlog = EventBacklog::default();
        backlog.push(updated("acme/shop#2", ChangedPart::Head, "other"));
        backlog.push(updated("acme/shop#1", ChangedPart::Diff, "first"));
        for _ in 0..10_000 {
            backlog.push(updated("acme/shop#1", ChangedPart::Discussion, "later"));
        }
        let events = drained(backlog);
        assert!(events.len() <= KEPT_UNMERGED, "{}", events.len());
        assert_eq!(events[0]["params"]["target"], "acme/shop#2");
        assert_eq!(events[1]["params"]["changed"], json!(["discussion", "diff"]));
        assert_eq!(events[1]["params"]["threads"], json!(["later", "first"]));
    }

    #[test]
    fn a_flood_that_cannot_be_merged_tells_the_client_to_read_again() {
        let mut backlog = EventBacklog::default();
        for number in 0..3_000 {
            backlog.push(updated(&format!("acme/shop#{number}"), ChangedPart::Head, "thread"));
        }
        let events = drained(backlog);
        assert!(events.len() <= MAX_EVENTS, "{}", events.len());
        assert_eq!(events[0]["method"], "EventsMissed");
        assert_eq!(events[events.len() - 1]["params"]["target"], "acme/shop#2999");
    }
}
