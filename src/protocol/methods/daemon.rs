//! The daemon itself: its version, its config and its GitHub servers.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::app::setup::ModelSetup;
use crate::protocol::PROTOCOL_VERSION;
use crate::protocol::params::Acknowledgement;
use crate::protocol::spelling::UnknownParamPolicy;
use crate::protocol::table::{MethodCall, MethodTable};
use crate::services::remotes::HostView;

pub fn add_to(table: &mut MethodTable) {
    table.add(|MethodCall { app, .. }, Hello {}| async move {
        let problems = &app.config.current().problems;
        Ok(DaemonInfo {
            version: env!("CARGO_PKG_VERSION"),
            protocol: PROTOCOL_VERSION,
            notice: app.remotes.notice(),
            config_errors: [&problems.errors[..], &problems.mistakes].concat(),
            home: app.home.root().into(),
        })
    });
    table.add(|MethodCall { app, .. }, GetConfig {}| async move { Ok(app.config.describe()) });
    table
        .add(|MethodCall { app, .. }, UpdateConfig { changes }| async move {
            app.config.update(changes).await
        })
        .with(UnknownParamPolicy::AnyKeys);
    table.add(|MethodCall { app, .. }, GetSetupChoices {}| async move { Ok(app.setup_choices()) });
    table.add(|MethodCall { app, .. }, SetUpModel { setup }| async move {
        app.set_up_model(setup).await
    });
    table.add(|MethodCall { app, .. }, ListHosts {}| async move {
        Ok(GithubHostList { hosts: app.remotes.hosts().await? })
    });
    table.add(|MethodCall { app, .. }, SetToken { host, token }| async move {
        app.remotes.offer_token(&host, token)?;
        app.sync.sync_in_background();
        Ok(Acknowledgement::OKAY)
    });
    table.add(|MethodCall { app, .. }, GetRateLimitStatus {}| async move {
        Ok(app.remotes.rate_limits())
    });
}

/// Says what this daemon is. A client calls it first, to check `protocol`.
#[derive(Deserialize, JsonSchema)]
struct Hello {}

/// What a client needs to know of the daemon.
#[derive(Serialize, JsonSchema)]
struct DaemonInfo {
    /// The version of crs.
    version: &'static str,
    /// The version of the protocol, which is 1.
    protocol: u32,
    /// A line to keep on screen, such as that this is the demo.
    notice: Option<String>,
    /// What is wrong with the config file.
    config_errors: Vec<String>,
    /// The home folder.
    home: PathBuf,
}

/// Gives the config that is in force, and the problems of its file.
#[derive(Deserialize, JsonSchema)]
struct GetConfig {}

/// Changes the config file. The params are any config keys: tables merge, lists replace, and null
/// removes. A refused update writes nothing.
#[derive(Deserialize, JsonSchema)]
struct UpdateConfig {
    #[serde(flatten)]
    changes: Map<String, Value>,
}

/// Looks for model programs and keys, and lists them with the features. It changes nothing.
#[derive(Deserialize, JsonSchema)]
struct GetSetupChoices {}

/// Writes a model and the features into the config, and makes one tiny call to try the model.
#[derive(Deserialize, JsonSchema)]
struct SetUpModel {
    #[serde(flatten)]
    setup: ModelSetup,
}

/// Lists the GitHub servers of the config.
#[derive(Deserialize, JsonSchema)]
struct ListHosts {}

/// The GitHub servers of the config.
#[derive(Serialize, JsonSchema)]
struct GithubHostList {
    /// The default server comes first.
    hosts: Vec<HostView>,
}

/// Gives the daemon a token, which it keeps in memory and uses when it finds no other. A sync
/// follows.
// It has no `Debug`, so that it cannot end up in a log.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
struct SetToken {
    /// A `name` from `ListHosts`.
    host: String,
    /// The token itself.
    token: String,
}

/// Gives the rate limits as GitHub last told them.
#[derive(Deserialize, JsonSchema)]
struct GetRateLimitStatus {}
