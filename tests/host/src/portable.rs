//! What the portable edition imports: WASI 0.2 and Spin 2.0, whose calls block the instance.

use wasmtime::component::Linker;
use wasmtime_wasi_http::p2::{
    self, HttpResult, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
    bindings::http::types::ErrorCode,
    body::HyperOutgoingBody,
    types::{HostFutureIncomingResponse, OutgoingRequestConfig},
};

use crate::{
    instance::{InstanceState, Outbound},
    outbound_mysql, outbound_redis,
};

pub fn link(linker: &mut Linker<InstanceState>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    p2::add_only_http_to_linker_async(linker)?;
    outbound_redis::link_blocking(linker)?;
    outbound_mysql::link_blocking(linker)?;
    let mut variables = linker.instance("fermyon:spin/variables@2.0.0")?;
    variables.func_wrap("get", |store, (name,): (String,)| Ok((store.data().variable(name),)))
}

impl WasiHttpView for InstanceState {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.outbound, table: &mut self.table, ctx: &mut self.http }
    }
}

impl WasiHttpHooks for Outbound {
    fn send_request(
        &mut self,
        request: http::Request<HyperOutgoingBody>,
        config: OutgoingRequestConfig,
    ) -> HttpResult<HostFutureIncomingResponse> {
        if !self.0.allows(&request.uri().to_string()) {
            return Err(ErrorCode::HttpRequestDenied.into());
        }
        Ok(p2::default_send_request(request, config))
    }
}
