//! `spin:redis`: a new connection for each `open`, no timeout, no reconnect, and flattened replies.

use redis::{Value, aio::MultiplexedConnection};
use wasmtime::component::{ComponentType, Lift, Linker, LinkerInstance, Lower, Resource, ResourceType};

use crate::instance::InstanceState;

#[derive(Debug, ComponentType, Lift, Lower)]
#[component(variant)]
pub enum RedisError {
    #[component(name = "invalid-address")]
    InvalidAddress,
    #[component(name = "too-many-connections")]
    TooManyConnections,
    #[component(name = "type-error")]
    TypeError,
    #[component(name = "other")]
    Other(String),
}

#[derive(ComponentType, Lift)]
#[component(variant)]
enum Argument {
    #[component(name = "int64")]
    Integer(i64),
    #[component(name = "binary")]
    Bytes(Vec<u8>),
}

#[derive(ComponentType, Lower)]
#[component(variant)]
enum Reply {
    #[component(name = "nil")]
    Nil,
    #[component(name = "status")]
    Status(String),
    #[component(name = "int64")]
    Integer(i64),
    #[component(name = "binary")]
    Bytes(Vec<u8>),
}

type Connection = Resource<MultiplexedConnection>;
type Call = (Connection, String, Vec<Argument>);

impl From<redis::RedisError> for RedisError {
    fn from(error: redis::RedisError) -> Self {
        Self::Other(error.to_string())
    }
}

pub fn link(linker: &mut Linker<InstanceState>) -> wasmtime::Result<()> {
    let mut interface = interface(linker, "spin:redis/redis@3.0.0")?;
    interface.func_wrap_concurrent("[static]connection.open", |store, (address,): (String,)| {
        let opening = open(store.with(|mut store| store.get().outbound.0.allows(&address)), address);
        Box::pin(
            async move { Ok((opening.await.and_then(|opened| store.with(|mut store| keep(store.get(), opened))),)) },
        )
    })?;
    interface.func_wrap_concurrent("[method]connection.execute", |store, (connection, command, arguments): Call| {
        let connection = store.with(|mut store| store.get().table.get(&connection).cloned());
        Box::pin(async move { Ok((execute(connection?, &command, arguments).await,)) })
    })
}

pub fn link_blocking(linker: &mut Linker<InstanceState>) -> wasmtime::Result<()> {
    let mut interface = interface(linker, "fermyon:spin/redis@2.0.0")?;
    interface.func_wrap_async("[static]connection.open", |mut store, (address,): (String,)| {
        let opening = open(store.data().outbound.0.allows(&address), address);
        Box::new(async move { Ok((opening.await.and_then(|opened| keep(store.data_mut(), opened)),)) })
    })?;
    interface.func_wrap_async("[method]connection.execute", |store, (connection, command, arguments): Call| {
        let connection = store.data().table.get(&connection).cloned();
        // Hosts of this interface may be older than Spin 3.5, which was the first to keep these.
        let is_kept =
            |reply: &Reply| !matches!(reply, Reply::Nil) && !matches!(reply, Reply::Status(status) if status == "OK");
        Box::new(async move {
            let replies = execute(connection?, &command, arguments).await;
            Ok((replies.map(|replies| replies.into_iter().filter(is_kept).collect::<Vec<_>>()),))
        })
    })
}

fn interface<'a>(
    linker: &'a mut Linker<InstanceState>,
    name: &str,
) -> wasmtime::Result<LinkerInstance<'a, InstanceState>> {
    let mut interface = linker.instance(name)?;
    interface.resource("connection", ResourceType::host::<MultiplexedConnection>(), |mut store, handle| {
        store.data_mut().table.delete(Connection::new_own(handle))?;
        Ok(())
    })?;
    Ok(interface)
}

async fn open(is_allowed: bool, address: String) -> Result<MultiplexedConnection, RedisError> {
    let client = redis::Client::open(address).ok().filter(|_| is_allowed).ok_or(RedisError::InvalidAddress)?;
    Ok(client.get_multiplexed_async_connection().await?)
}

fn keep(instance: &mut InstanceState, connection: MultiplexedConnection) -> Result<Connection, RedisError> {
    instance.table.push(connection).map_err(|_| RedisError::TooManyConnections)
}

async fn execute(
    mut connection: MultiplexedConnection,
    name: &str,
    arguments: Vec<Argument>,
) -> Result<Vec<Reply>, RedisError> {
    let mut command = redis::cmd(name);
    for argument in arguments {
        match argument {
            Argument::Integer(number) => command.arg(number),
            Argument::Bytes(bytes) => command.arg(bytes),
        };
    }
    let mut replies = Vec::new();
    let mut unread = vec![command.query_async(&mut connection).await?];
    while let Some(value) = unread.pop() {
        match value {
            Value::Array(values) => unread.extend(values.into_iter().rev()),
            Value::Nil => replies.push(Reply::Nil),
            Value::Okay => replies.push(Reply::Status("OK".into())),
            Value::SimpleString(status) => replies.push(Reply::Status(status)),
            Value::Int(number) => replies.push(Reply::Integer(number)),
            Value::BulkString(bytes) => replies.push(Reply::Bytes(bytes)),
            _ => return Err(RedisError::TypeError),
        }
    }
    Ok(replies)
}
