//! `spin:mysql`: every statement is prepared, and only integers, text and bytes can be read.

use std::sync::Arc;

use mysql_async::{
    Conn, Params, Value,
    consts::{ColumnFlags, ColumnType},
    prelude::Queryable,
};
use tokio::sync::Mutex;
use wasmtime::component::{
    Accessor, ComponentType, FutureReader, Lift, Linker, Lower, Resource, ResourceType, StreamReader,
};

use crate::component::InstanceState;

/// Declares a variant of the interface. Its three value types share these cases and differ in the last ones.
macro_rules! interface_type {
    ($kind:ident $name:ident: $(#[$extra:meta])* { $($case:ident $(($payload:ty))? = $text:literal),* }) => {
        #[derive(Clone, ComponentType, Lift, Lower)]
        #[component($kind)]
        $(#[$extra])*
        enum $name { $(#[component(name = $text)] $case $(($payload))?),* }
    };
    (value $name:ident, $($last:tt)*) => {
        interface_type!(variant $name: {
            Boolean(bool) = "boolean", I8(i8) = "int8", I16(i16) = "int16", I32(i32) = "int32", I64(i64) = "int64",
            U8(u8) = "uint8", U16(u16) = "uint16", U32(u32) = "uint32", U64(u64) = "uint64",
            F32(f32) = "floating32", F64(f64) = "floating64", Text(String) = "str", Bytes(Vec<u8>) = "binary",
            $($last)*
        });
    };
}

interface_type!(value Parameter, Null = "db-null");
interface_type!(value Cell, Null = "db-null", Unsupported = "unsupported");
interface_type!(variant MysqlError: {
    ConnectionFailed(String) = "connection-failed", BadParameter(String) = "bad-parameter",
    QueryFailed(String) = "query-failed", ConversionFailed(String) = "value-conversion-failed", Other(String) = "other"
});
interface_type!(enum DataType: #[derive(Copy)] #[repr(u8)] #[expect(dead_code, reason = "the app reads no column types")] {
    Boolean = "boolean", I8 = "int8", I16 = "int16", I32 = "int32", I64 = "int64",
    U8 = "uint8", U16 = "uint16", U32 = "uint32", U64 = "uint64",
    F32 = "floating32", F64 = "floating64", Text = "str", Bytes = "binary", Other = "other"
});

#[derive(ComponentType, Lower)]
#[component(record)]
struct Column {
    name: String,
    #[component(name = "data-type")]
    data_type: DataType,
}

type Shared = Arc<Mutex<Conn>>;
type Statement = (Resource<Shared>, String, Vec<Parameter>);
type Rows = (Vec<Column>, StreamReader<Vec<Cell>>, FutureReader<Result<(), MysqlError>>);

pub fn link(linker: &mut Linker<InstanceState>) -> wasmtime::Result<()> {
    let mut interface = linker.instance("spin:mysql/mysql@3.0.0")?;
    interface.resource("connection", ResourceType::host::<Shared>(), |mut store, handle| {
        // Spin hangs for good here. A trap is as fatal, and says why.
        let opening = store.data().mysql_opening.try_lock().is_err();
        wasmtime::ensure!(!opening, "a MySQL connection was dropped while another was opening");
        store.data_mut().table.delete(Resource::<Shared>::new_own(handle))?;
        Ok(())
    })?;
    interface.func_wrap_concurrent("[static]connection.open", |store, (address,): (String,)| {
        Box::pin(async move { Ok((open(store, &address).await.map_err(MysqlError::ConnectionFailed),)) })
    })?;
    interface.func_wrap_concurrent("[method]connection.execute", |store, statement: Statement| {
        Box::pin(async move {
            let outcome = run(store, statement).await?;
            Ok((outcome.map(drop).map_err(|error| MysqlError::QueryFailed(format!("{error:?}"))),))
        })
    })?;
    interface.func_wrap_concurrent("[method]connection.query", |store, statement: Statement| {
        Box::pin(async move {
            Ok((match run(store, statement).await? {
                Ok(rows) => Ok(stream(store, rows)?),
                // Spin loses the server's message when a query fails before its first row.
                Err(_) => Err(MysqlError::Other("async error: channel closed".into())),
            },))
        })
    })
}

async fn open(store: &Accessor<InstanceState>, address: &str) -> Result<Resource<Shared>, String> {
    let (allowed, opening) =
        store.with(|mut store| (store.get().outbound.0.allows(address), store.get().mysql_opening.clone()));
    if !allowed {
        return Err(format!("address {address} is not permitted"));
    }
    let _one_at_a_time = opening.lock().await;
    let connection = Conn::from_url(address).await.map_err(|error| error.to_string())?;
    store.with(|mut store| store.get().table.push(Arc::new(Mutex::new(connection)))).map_err(|error| error.to_string())
}

async fn run(
    store: &Accessor<InstanceState>,
    (connection, text, parameters): Statement,
) -> wasmtime::Result<mysql_async::Result<Vec<mysql_async::Row>>> {
    let connection = store.with(|mut store| store.get().table.get(&connection).cloned())?;
    let values = parameters.into_iter().map(|parameter| match parameter {
        Parameter::I64(number) => Ok(Value::Int(number)),
        Parameter::Text(text) => Ok(text.into()),
        Parameter::Bytes(bytes) => Ok(bytes.into()),
        Parameter::Null => Ok(Value::NULL),
        _ => wasmtime::bail!("the test host takes only 64-bit integers, text, bytes and null"),
    });
    let values = Params::Positional(values.collect::<wasmtime::Result<_>>()?);
    Ok(connection.lock().await.exec(text, values).await)
}

fn stream(store: &Accessor<InstanceState>, rows: Vec<mysql_async::Row>) -> wasmtime::Result<Rows> {
    let columns = rows.first().map(mysql_async::Row::columns).unwrap_or_default();
    let cells = rows.into_iter().map(|row| row.unwrap().into_iter().zip(columns.iter()).map(cell).collect());
    let (rows, outcome) = match cells.collect::<Result<Vec<Vec<Cell>>, _>>() {
        Ok(rows) => (rows, Ok(())),
        Err(error) => (Vec::new(), Err(error)),
    };
    let named = columns.iter().map(|column| Column { name: column.name_str().into(), data_type: DataType::Other });
    store.with(|mut store| {
        let outcome = FutureReader::new(&mut store, async { wasmtime::error::Ok(outcome) })?;
        Ok((named.collect(), StreamReader::new(&mut store, rows)?, outcome))
    })
}

fn cell((value, column): (Value, &mysql_async::Column)) -> Result<Cell, MysqlError> {
    let kind = column.column_type();
    let binary = column.flags().contains(ColumnFlags::BINARY_FLAG);
    match value {
        Value::NULL => Ok(Cell::Null),
        Value::Int(number) if kind == ColumnType::MYSQL_TYPE_LONG => Ok(Cell::I32(number as i32)),
        Value::Int(number) if kind == ColumnType::MYSQL_TYPE_LONGLONG => Ok(Cell::I64(number)),
        Value::Bytes(bytes) if kind.is_character_type() && binary => Ok(Cell::Bytes(bytes)),
        Value::Bytes(bytes) if kind.is_character_type() => Ok(Cell::Text(String::from_utf8_lossy(&bytes).into())),
        _ => Err(MysqlError::ConversionFailed(format!("cannot convert column {} of type {kind:?}", column.name_str()))),
    }
}
