//! Trying the reviewers' fixes in the sandbox. A claim is an opinion, and a test that fails before
//! the fix and passes after it is a fact.

use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::context::{ReviewContext, ReviewInputs};
use super::model_pool::{ModelPool, ReviewPhase};
use crate::config::review::ReviewSettings;
use crate::deep_review::types::finding::Finding;
use crate::deep_review::types::risk::RiskTier;
use crate::model::ModelUsage;
use crate::verify::{
    FixAttempt, NewTest, RetestOutcome, SandboxedCheckout, Verification, VerificationStatus,
};

const TESTED: usize = 5;
const TESTED_AT_HIGH_RISK: usize = 10;

/// The most fixes that are tried, so that very many cannot keep the machine busy until the
/// deadline.
const TRIED: usize = 100;

/// The sandbox with a copy of the head, made when it is first needed.
pub struct LazySandbox<'a> {
    inputs: &'a ReviewInputs,
    head: &'a str,
    checkout: OnceCell<Result<SandboxedCheckout, String>>,
}

impl<'a> LazySandbox<'a> {
    pub fn new(inputs: &'a ReviewInputs, head: &'a str) -> Self {
        Self { inputs, head, checkout: OnceCell::new() }
    }

    /// The sandboxed copy of the head. The error is a clause that says why nothing can run.
    pub async fn checkout(&self) -> Result<&SandboxedCheckout, String> {
        let ReviewInputs { git, sandbox_policy, cache, env, .. } = self.inputs;
        let open = async || {
            let git = git.as_ref().map_err(|_| "there is no clone to copy")?;
            SandboxedCheckout::open(git, self.head, &sandbox_policy.commands, cache, env).await
        };
        self.checkout.get_or_init(open).await.as_ref().map_err(Clone::clone)
    }
}

/// Tries the findings' fixes, and returns one result for each finding, in order.
pub async fn try_fixes(
    sandbox: &LazySandbox<'_>,
    pool: &ModelPool<'_>,
    context: &ReviewContext<'_>,
    findings: &[Finding],
) -> Vec<Verification> {
    let tested = if context.risk.tier == RiskTier::High { TESTED_AT_HIGH_RISK } else { TESTED };
    let mut verifications = Vec::new();
    let mut tried = 0;
    let began = Instant::now();
    for finding in findings {
        let attempt = attempt(finding, tried < tested).and_then(|attempt| {
            match &context.inputs.sandbox_policy.forbidden {
                Some(why) => Err(*why),
                None if tried == TRIED => Err("there were too many fixes to try"),
                None => Ok(attempt),
            }
        });
        verifications.push(match attempt {
            Err(why) => Verification::not_verified(why),
            Ok(attempt) => {
                tried += 1;
                pool.announce(format!("Trying fix {tried} in the sandbox"));
                let trial =
                    async { Ok::<_, String>(sandbox.checkout().await?.verify(&attempt).await) };
                pool.in_time(trial).await.unwrap_or_else(Verification::not_verified)
            }
        });
    }
    if tried > 0 {
        pool.record_usage(ReviewPhase::Verification, ModelUsage::default(), began);
    }
    verifications
}

/// Runs the tests that proved earlier findings on today's code, and returns one outcome for each.
pub async fn retest(
    sandbox: &LazySandbox<'_>,
    pool: &ModelPool<'_>,
    tests: &[NewTest],
) -> Vec<RetestOutcome> {
    let mut outcomes = Vec::new();
    for test in tests {
        let run = async { Ok::<_, String>(sandbox.checkout().await?.retest(test).await) };
        outcomes.push(pool.in_time(run).await.unwrap_or_else(RetestOutcome::not_run));
    }
    outcomes
}

fn attempt(
    Finding { claim, duplicate_of, .. }: &Finding,
    with_tests: bool,
) -> Result<FixAttempt, &'static str> {
    let edit = claim.edit();
    let test = match &claim.test {
        Some(test) if with_tests => {
            Some(NewTest { path: test.path.clone(), content: test.content.clone() })
        }
        _ => None,
    };
    match (&edit, &test, duplicate_of) {
        (.., Some(_)) => Err("it is a duplicate"),
        (None, None, _) => Err("it has no fix that can be applied"),
        _ => Ok(FixAttempt { path: claim.path().into(), edit, test, with_tests }),
    }
}

/// Records a trial's result on its finding. A fix that breaks things is withdrawn, and one that
/// does not even compile also demotes the finding.
pub fn record(finding: &mut Finding, verification: Verification, settings: &ReviewSettings) {
    if verification.status == VerificationStatus::Failed {
        finding.withdrawn_fix = finding.claim.fix.take();
        if verification.compiles == Some(false) && !finding.is_protected(settings) {
            finding.demote("Its fix does not compile");
        }
    }
    finding.verification = verification;
}
