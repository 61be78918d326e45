//! A first-come queue for a number of slots that can change while it is in use.

use std::collections::BTreeSet;

use tokio::sync::watch;

/// A limit on how many runs go on at once, with a queue for the others.
pub struct RunSlots(watch::Sender<SlotQueue>);

struct SlotQueue {
    size: usize,
    next_ticket: u64,
    waiting: BTreeSet<u64>,
    in_use: usize,
}

/// A place in the queue, and later the slot. Dropping it gives up either.
pub struct SlotTicket {
    queue: watch::Sender<SlotQueue>,
    number: u64,
}

impl RunSlots {
    pub fn new(size: usize) -> Self {
        Self(watch::Sender::new(SlotQueue {
            size,
            next_ticket: 0,
            waiting: BTreeSet::new(),
            in_use: 0,
        }))
    }

    pub fn resize(&self, size: usize) {
        self.0.send_modify(|queue| {
            queue.size = size;
            queue.fill_free_slots();
        });
    }

    pub fn ticket(&self) -> SlotTicket {
        let mut number = 0;
        self.0.send_if_modified(|queue| {
            number = queue.next_ticket;
            queue.next_ticket += 1;
            queue.waiting.insert(number);
            queue.fill_free_slots();
            false
        });
        SlotTicket { queue: self.0.clone(), number }
    }
}

impl SlotQueue {
    fn fill_free_slots(&mut self) {
        while self.in_use < self.size && self.waiting.pop_first().is_some() {
            self.in_use += 1;
        }
    }
}

impl SlotTicket {
    pub fn is_waiting(&self) -> bool {
        self.queue.borrow().waiting.contains(&self.number)
    }

    /// Waits until this ticket has a slot.
    pub async fn wait_for_slot(&self) {
        self.queue.subscribe().wait_for(|queue| !queue.waiting.contains(&self.number)).await.ok();
    }
}

impl Drop for SlotTicket {
    fn drop(&mut self) {
        self.queue.send_modify(|queue| {
            if !queue.waiting.remove(&self.number) {
                queue.in_use -= 1;
                queue.fill_free_slots();
            }
        });
    }
}
