//! Writes whose outcome is unknown. GitHub can apply one after its reply was lost, so until it no
//! longer can, not finding the write proves nothing, and it is neither sent again nor given up.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Outbox;
use crate::error::{ErrorKind, Result};
use crate::github::{Mutation, MutationResult, Remote};
use crate::pull::OutgoingWrite;

/// GitHub ends a request after ten seconds. The rest is for its way there.
const LANDING: SignedDuration = SignedDuration::from_secs(15);

/// More than a request can wait here before it leaves, behind other requests and a rate limit.
const LEAVING: SignedDuration = SignedDuration::from_mins(5);

impl Outbox {
    /// Sends one request for an item, with a record on disk for as long as its outcome is unknown.
    pub async fn write_on_record(
        &self,
        item: &mut OutgoingWrite,
        remote: &dyn Remote,
        mutation: &Mutation<'_>,
    ) -> Result<MutationResult> {
        let earlier_doubt = item.may_land_until;
        item.may_land_until = Some(Timestamp::now() + LEAVING + LANDING);
        self.store.save_outgoing(item).await?;
        let outcome = remote.write(mutation).await;
        item.may_land_until = match outcome.as_ref().map_err(|error| error.kind) {
            Ok(_) => None,
            // GitHub has said that it did nothing.
            Err(ErrorKind::Refused | ErrorKind::RateLimit | ErrorKind::Auth) => earlier_doubt,
            Err(_) => Some(Timestamp::now() + LANDING),
        };
        outcome
    }
}

/// Whoever held the item's lock before us has ended or died, so its last request has left by now.
pub fn limit_doubt(item: &mut OutgoingWrite) {
    item.may_land_until = item.may_land_until.map(|until| until.min(Timestamp::now() + LANDING));
}

/// How long until a look at GitHub will tell what came of the item's last request.
pub fn time_until_certain(item: &OutgoingWrite) -> Duration {
    let left = item.may_land_until.map(|until| until.duration_since(Timestamp::now()));
    left.and_then(|left| left.try_into().ok()).unwrap_or_default()
}
