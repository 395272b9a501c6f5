//! The state that one instance sees.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use http_body_util::{BodyExt, combinators::UnsyncBoxBody};
use wasmtime::component::{ComponentType, Lower, ResourceTable};
use wasmtime_wasi::{TrappableError, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{
    WasiHttpCtx,
    p3::{self, RequestOptions, WasiHttpCtxView, WasiHttpHooks, WasiHttpView, bindings::http::types::ErrorCode},
};

use crate::allow_list::AllowList;

pub struct InstanceState {
    pub table: ResourceTable,
    pub outbound: Outbound,
    /// Held while a MySQL connection opens.
    pub mysql_opening: Arc<tokio::sync::Mutex<()>>,
    variables: Arc<HashMap<String, String>>,
    wasi: WasiCtx,
    pub http: WasiHttpCtx,
}

pub struct Outbound(pub Arc<AllowList>);

#[derive(ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "the type must list every case of the interface")]
pub enum VariableError {
    #[component(name = "invalid-name")]
    InvalidName(String),
    #[component(name = "undefined")]
    Undefined(String),
    #[component(name = "provider")]
    Provider(String),
    #[component(name = "other")]
    Other(String),
}

impl InstanceState {
    pub fn new(allowed: Arc<AllowList>, variables: Arc<HashMap<String, String>>) -> Self {
        Self {
            table: ResourceTable::new(),
            outbound: Outbound(allowed),
            mysql_opening: Arc::default(),
            variables,
            wasi: WasiCtx::builder().inherit_stderr().build(),
            http: WasiHttpCtx::new(),
        }
    }

    pub fn variable(&self, name: String) -> Result<String, VariableError> {
        self.variables.get(&name).cloned().ok_or(VariableError::Undefined(name))
    }
}

impl WasiView for InstanceState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for InstanceState {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.outbound, table: &mut self.table, ctx: &mut self.http }
    }
}

type Body = UnsyncBoxBody<Bytes, ErrorCode>;
type Transfer = Box<dyn Future<Output = Result<(), ErrorCode>> + Send>;

impl WasiHttpHooks for Outbound {
    fn send_request(
        &mut self,
        request: http::Request<Body>,
        options: Option<RequestOptions>,
        _: Transfer,
    ) -> Box<dyn Future<Output = Result<(http::Response<Body>, Transfer), TrappableError<ErrorCode>>> + Send> {
        let allowed = self.0.allows(&request.uri().to_string());
        Box::new(async move {
            if !allowed {
                return Err(ErrorCode::HttpRequestDenied.into());
            }
            let (response, transfer) = p3::default_send_request(request, options).await?;
            Ok((response.map(BodyExt::boxed_unsync), Box::new(transfer) as Transfer))
        })
    }
}
