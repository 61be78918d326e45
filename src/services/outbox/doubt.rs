//! Writes whose outcome is unknown. GitHub can still apply a request for a while after its reply
//! was lost. During that time a write that GitHub does not show is neither sent again nor given up.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Outbox;
use crate::error::{ErrorKind, Result};
use crate::github::{GithubWriteResult, Mutation, Remote};
use crate::pull::{OutgoingWrite, Pull};

/// The longest that GitHub can take to apply a request that has been sent. It ends a request after
/// ten seconds, and the rest allows for the network.
const MAX_APPLY_TIME: SignedDuration = SignedDuration::from_secs(15);

/// An upper bound on how long a request waits here before it is sent, behind other requests and a
/// rate limit.
const MAX_SEND_DELAY: SignedDuration = SignedDuration::from_mins(5);

impl Outbox {
    /// Sends one request for an item, with a record on disk for as long as its outcome is unknown.
    pub async fn write_on_record(
        &self,
        item: &mut OutgoingWrite,
        remote: &dyn Remote,
        mutation: &Mutation<'_>,
    ) -> Result<GithubWriteResult> {
        let earlier_deadline = item.may_land_until;
        item.may_land_until = Some(Timestamp::now() + MAX_SEND_DELAY + MAX_APPLY_TIME);
        self.store.save_outgoing(item).await?;
        let outcome = remote.write(mutation).await;
        item.may_land_until = match outcome.as_ref().map_err(|error| error.kind) {
            Ok(_) => None,
            // GitHub has said that it did nothing.
            Err(ErrorKind::Refused | ErrorKind::RateLimit | ErrorKind::Auth) => earlier_deadline,
            Err(_) => Some(Timestamp::now() + MAX_APPLY_TIME),
        };
        outcome
    }
}

/// Shortens the time for which the item's last request may still be applied. Whoever held the lock
/// before us has ended or died, so that request is no longer waiting to be sent.
pub fn limit_doubt(item: &mut OutgoingWrite) {
    item.may_land_until =
        item.may_land_until.map(|until| until.min(Timestamp::now() + MAX_APPLY_TIME));
}

/// The time until a fetch from GitHub will show what came of the item's last request.
pub fn time_until_certain(item: &OutgoingWrite) -> Duration {
    let left = item.may_land_until.map(|until| until.duration_since(Timestamp::now()));
    left.and_then(|left| left.try_into().ok()).unwrap_or_default()
}

/// Whether a request for the item is in doubt, and this copy of the pull request is newer than the item.
pub fn may_show_its_outcome(pull: &Pull, item: &OutgoingWrite) -> bool {
    item.may_land_until.is_some() && pull.fetched_at >= item.created_at
}
