//! Compiles components, links their imports, and makes the state that one instance sees.

use std::{
    collections::HashMap,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    process,
    sync::Arc,
};

use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::{BodyExt, combinators::UnsyncBoxBody};
use wasmtime::{
    Config, Engine, Store,
    component::{Component, ComponentType, InstancePre, Linker, Lower, ResourceTable},
};
use wasmtime_wasi::{TrappableError, WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{
    WasiHttpCtx,
    p3::{self, RequestOptions, WasiHttpCtxView, WasiHttpHooks, WasiHttpView, bindings::http::types::ErrorCode},
};

use crate::{allow_list::AllowList, manifest::ComponentSettings, outbound_mysql, outbound_redis, portable};

pub struct Loader(Linker<InstanceState>);

pub struct Loaded {
    pub pre: InstancePre<InstanceState>,
    allowed: Arc<AllowList>,
    variables: Arc<HashMap<String, String>>,
}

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

impl Loader {
    pub fn new() -> Result<Self> {
        let mut linker = Linker::new(&Engine::new(Config::new().wasm_component_model_async(true))?);
        wasmtime_wasi::p3::cli::add_to_linker(&mut linker)?;
        wasmtime_wasi::p3::clocks::add_to_linker(&mut linker)?;
        wasmtime_wasi::p3::random::add_to_linker(&mut linker)?;
        p3::add_to_linker(&mut linker)?;
        portable::link(&mut linker)?;
        outbound_mysql::link(&mut linker)?;
        outbound_redis::link(&mut linker)?;
        linker.instance("spin:variables/variables@3.0.0")?.func_wrap_concurrent(
            "get",
            |store, (name,): (String,)| {
                let value = store.with(|mut store| store.get().variable(name));
                Box::pin(async move { Ok((value,)) })
            },
        )?;
        Ok(Self(linker))
    }

    pub fn load(&self, settings: &ComponentSettings) -> Result<Loaded> {
        Ok(Loaded {
            pre: self.0.instantiate_pre(&self.compile(&settings.source)?)?,
            allowed: Arc::new(AllowList::new(&settings.allowed_outbound_hosts)),
            variables: Arc::new(settings.variables.clone()),
        })
    }

    /// Machine code is kept beside the component, since tests start the host hundreds of times.
    fn compile(&self, source: &Path) -> Result<Component> {
        let engine = self.0.engine();
        let wasm = fs::read(source).with_context(|| format!("cannot read {}: run ./dev build", source.display()))?;
        let mut hasher = DefaultHasher::new();
        (&wasm, engine.precompile_compatibility_hash()).hash(&mut hasher);
        let compiled = source.with_extension(format!("{:016x}.cwasm", hasher.finish()));
        if !compiled.exists() {
            let partial = source.with_extension(format!("{}.partial", process::id()));
            fs::write(&partial, engine.precompile_component(&wasm)?)?;
            fs::rename(partial, &compiled)?;
        }
        // SAFETY: only the lines above write this file, whole, from this engine's own output.
        Ok(unsafe { Component::deserialize_file(engine, compiled) }?)
    }
}

impl Loaded {
    pub fn new_store(&self) -> Store<InstanceState> {
        let state = InstanceState {
            table: ResourceTable::new(),
            outbound: Outbound(self.allowed.clone()),
            mysql_opening: Arc::default(),
            variables: self.variables.clone(),
            wasi: WasiCtx::builder().inherit_stderr().build(),
            http: WasiHttpCtx::new(),
        };
        Store::new(self.pre.engine(), state)
    }
}

impl InstanceState {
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
