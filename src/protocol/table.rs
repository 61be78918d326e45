//! Finding a method by its name, reading its params and printing its result.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::params::TargetParams;
use super::spelling::{KnownParamNames, UnknownParamPolicy};
use crate::app::App;
use crate::error::{Error, Result};
use crate::pull::Target;
use crate::services::client::Client;

/// Who is calling, and the application that answers.
#[derive(Clone)]
pub struct MethodCall {
    pub app: Arc<App>,
    pub client: Arc<Client>,
}

/// A call of a method that is about one pull request.
pub struct PullCall {
    pub app: Arc<App>,
    pub client: Arc<Client>,
    pub target: Target,
}

/// Takes the params as JSON, and gives the result as JSON text, which can be megabytes.
type Handler = Box<dyn Fn(MethodCall, Value) -> BoxFuture<'static, Result<String>> + Send + Sync>;

/// One method, with its types erased.
pub struct Method {
    pub name: Cow<'static, str>,
    pub subject: &'static str,
    pub takes_target: bool,
    pub result_schema: fn(&mut SchemaGenerator) -> Schema,
    params_schema: fn(&mut SchemaGenerator) -> Schema,
    unknown_params: UnknownParamPolicy,
    /// Read from the schema when the method is first called.
    param_names: OnceLock<Vec<String>>,
    handler: Handler,
}

/// All methods, in the order in which the manual has them.
#[derive(Default)]
pub struct MethodTable {
    methods: Vec<Method>,
    subject: &'static str,
}

impl MethodTable {
    pub fn methods(&self) -> &[Method] {
        &self.methods
    }

    pub fn find(&self, name: &str) -> Option<&Method> {
        self.methods.iter().find(|method| method.name == name)
    }

    /// Checks the params and returns the method's work, which has not begun yet.
    pub fn prepare(
        &self,
        method: &Method,
        call: MethodCall,
        params: Value,
    ) -> Result<BoxFuture<'static, Result<String>>> {
        self.check_spelling(method, &params)?;
        Ok((method.handler)(call, params))
    }

    pub(super) fn check_spelling(&self, method: &Method, params: &Value) -> Result<()> {
        let known = KnownParamNames {
            method: &method.name,
            unknown_params: method.unknown_params,
            own: method.param_names(),
            of_any_method: &|| {
                self.methods.iter().flat_map(Method::param_names).map(String::as_str).collect()
            },
        };
        known.check(params)
    }

    pub(super) fn begin_subject(&mut self, subject: &'static str) {
        self.subject = subject;
    }

    /// Adds a method that takes no target. The type of its params gives it its name.
    pub(super) fn add<P, R, F>(&mut self, handler: fn(MethodCall, P) -> F) -> &mut Method
    where
        P: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + JsonSchema,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let erased = move |call, params: Value| {
            async move {
                let params = read_params(&P::schema_name(), &params)?;
                print_result(&handler(call, params).await?)
            }
            .boxed()
        };
        self.push::<P, R>(false, Box::new(erased))
    }

    /// Adds a method about one pull request. The type of its params gives it its name.
    pub(super) fn about_pull<P, R, F>(&mut self, handler: fn(PullCall, P) -> F) -> &mut Method
    where
        P: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + JsonSchema,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let erased = move |MethodCall { app, client }, params: Value| {
            async move {
                let name = P::schema_name();
                let target = read_params::<TargetParams>(&name, &params)?.resolve(&app).await?;
                let params = read_params(&name, &params)?;
                print_result(&handler(PullCall { app, client, target }, params).await?)
            }
            .boxed()
        };
        self.push::<P, R>(true, Box::new(erased))
    }

    fn push<P: JsonSchema, R: JsonSchema>(
        &mut self,
        takes_target: bool,
        handler: Handler,
    ) -> &mut Method {
        self.methods.push_mut(Method {
            name: P::schema_name(),
            subject: self.subject,
            takes_target,
            params_schema: P::json_schema,
            result_schema: SchemaGenerator::subschema_for::<R>,
            unknown_params: UnknownParamPolicy::Ordinary,
            param_names: OnceLock::new(),
            handler,
        })
    }
}

impl Method {
    /// Changes how the method treats a param that it does not know.
    pub(super) fn with(&mut self, unknown_params: UnknownParamPolicy) {
        self.unknown_params = unknown_params;
    }

    /// The schema of the params, with those that name the target. It refers to no other schema.
    pub fn params_schema(&self) -> Schema {
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let mut generator = settings.into_generator();
        let mut schema = (self.params_schema)(&mut generator);
        let mut properties = Map::new();
        if self.takes_target {
            properties = take_properties(&mut TargetParams::json_schema(&mut generator));
        }
        properties.extend(take_properties(&mut schema));
        schema.insert("properties".into(), properties.into());
        schema
    }

    fn param_names(&self) -> &[String] {
        self.param_names
            .get_or_init(|| take_properties(&mut self.params_schema()).keys().cloned().collect())
    }
}

fn take_properties(schema: &mut Schema) -> Map<String, Value> {
    match schema.remove("properties") {
        Some(Value::Object(properties)) => properties,
        _ => Map::new(),
    }
}

fn read_params<P: DeserializeOwned>(method: &str, params: &Value) -> Result<P> {
    P::deserialize(params).map_err(|why| {
        Error::usage(format!("The params of {method} are wrong ({why})"), "see docs/protocol.md")
    })
}

fn print_result(result: &impl Serialize) -> Result<String> {
    serde_json::to_string(result).map_err(Error::internal)
}
