//! `spin:redis`: a new connection for each `open`, no timeout, no reconnect, and flattened replies.

use redis::{Value, aio::MultiplexedConnection};
use wasmtime::component::{Accessor, ComponentType, Lift, Linker, Lower, Resource, ResourceType};

use crate::component::InstanceState;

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

impl From<redis::RedisError> for RedisError {
    fn from(error: redis::RedisError) -> Self {
        Self::Other(error.to_string())
    }
}

pub fn link(linker: &mut Linker<InstanceState>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("spin:redis/redis@3.0.0")?;
    interface.resource("connection", ResourceType::host::<MultiplexedConnection>(), |mut store, handle| {
        store.data_mut().table.delete(Connection::new_own(handle))?;
        Ok(())
    })?;
    interface.func_wrap_concurrent("[static]connection.open", |store, (address,): (String,)| {
        Box::pin(async move { Ok((open(store, address).await,)) })
    })?;
    interface.func_wrap_concurrent(
        "[method]connection.execute",
        |store, (connection, command, arguments): (Connection, String, Vec<Argument>)| {
            let connection = store.with(|mut store| store.get().table.get(&connection).cloned());
            Box::pin(async move { Ok((execute(connection?, &command, arguments).await,)) })
        },
    )
}

async fn open(store: &Accessor<InstanceState>, address: String) -> Result<Connection, RedisError> {
    if !store.with(|mut store| store.get().outbound.0.allows(&address)) {
        return Err(RedisError::InvalidAddress);
    }
    let client = redis::Client::open(address).map_err(|_| RedisError::InvalidAddress)?;
    let connection = client.get_multiplexed_async_connection().await?;
    store.with(|mut store| store.get().table.push(connection)).map_err(|_| RedisError::TooManyConnections)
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
