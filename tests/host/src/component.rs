//! Compiles components, and links their imports.

use std::{
    collections::HashMap,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    process,
    sync::Arc,
};

use anyhow::{Context, Result};
use wasmtime::{
    Config, Engine, Store,
    component::{Component, InstancePre, Linker},
};
use wasmtime_wasi_http::p3;

use crate::{
    allow_list::AllowList, instance::InstanceState, manifest::ComponentSettings, outbound_mysql, outbound_redis,
    portable,
};

pub struct Loader(Linker<InstanceState>);

pub struct Loaded {
    pub pre: InstancePre<InstanceState>,
    allowed: Arc<AllowList>,
    variables: Arc<HashMap<String, String>>,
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
        let component = self.compile(&settings.source)?;
        // A component for the older interfaces gets the habits of the hosts that it is meant for.
        let is_spin_3 = component.component_type().get_import(self.0.engine(), "fermyon:spin/redis@2.0.0").is_some();
        Ok(Loaded {
            pre: self.0.instantiate_pre(&component)?,
            allowed: Arc::new(AllowList::new(&settings.allowed_outbound_hosts, is_spin_3)),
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
        Store::new(self.pre.engine(), InstanceState::new(self.allowed.clone(), self.variables.clone()))
    }
}
