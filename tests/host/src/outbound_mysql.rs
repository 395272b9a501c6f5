//! `spin:mysql`: every statement is prepared, and only integers, text and bytes can be read.

use std::sync::Arc;

use mysql_async::{
    Conn, Params, Value,
    consts::{ColumnFlags, ColumnType},
    prelude::Queryable,
};
use tokio::sync::Mutex;
use wasmtime::component::{
    Accessor, ComponentType, FutureReader, Lift, Linker, LinkerInstance, Lower, Resource, ResourceType, StreamReader,
};

use crate::instance::InstanceState;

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

#[derive(ComponentType, Lower)]
#[component(record)]
struct RowSet {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
}

pub fn link(linker: &mut Linker<InstanceState>) -> wasmtime::Result<()> {
    let mut interface = interface(linker, "spin:mysql/mysql@3.0.0")?;
    interface.func_wrap_concurrent("[static]connection.open", |store, (address,): (String,)| {
        let opening = store.with(|mut store| open(store.get(), address));
        Box::pin(
            async move { Ok((opening.await.and_then(|opened| store.with(|mut store| keep(store.get(), opened))),)) },
        )
    })?;
    interface.func_wrap_concurrent("[method]connection.execute", |store, statement: Statement| {
        let running = store.with(|mut store| run(store.get(), statement));
        Box::pin(async move { Ok((running.await?.map(drop),)) })
    })?;
    interface.func_wrap_concurrent("[method]connection.query", |store, statement: Statement| {
        let running = store.with(|mut store| run(store.get(), statement));
        Box::pin(async move {
            Ok((match running.await? {
                Ok(rows) => Ok(stream(store, rows)?),
                // Spin loses the server's message when a query fails before its first row.
                Err(_) => Err(MysqlError::Other("async error: channel closed".into())),
            },))
        })
    })
}

pub fn link_blocking(linker: &mut Linker<InstanceState>) -> wasmtime::Result<()> {
    let mut interface = interface(linker, "fermyon:spin/mysql@2.0.0")?;
    interface.func_wrap_async("[static]connection.open", |mut store, (address,): (String,)| {
        Box::new(
            async move { Ok((open(store.data(), address).await.and_then(|opened| keep(store.data_mut(), opened)),)) },
        )
    })?;
    interface.func_wrap_async("[method]connection.execute", |store, statement: Statement| {
        Box::new(async move { Ok((run(store.data(), statement).await?.map(drop),)) })
    })?;
    interface.func_wrap_async("[method]connection.query", |store, statement: Statement| {
        Box::new(async move { Ok((run(store.data(), statement).await?,)) })
    })
}

fn interface<'a>(
    linker: &'a mut Linker<InstanceState>,
    name: &str,
) -> wasmtime::Result<LinkerInstance<'a, InstanceState>> {
    let mut interface = linker.instance(name)?;
    interface.resource("connection", ResourceType::host::<Shared>(), |mut store, handle| {
        // Spin hangs for good here. A trap is as fatal, and says why.
        let opening = store.data().mysql_opening.try_lock().is_err();
        wasmtime::ensure!(!opening, "a MySQL connection was dropped while another was opening");
        store.data_mut().table.delete(Resource::<Shared>::new_own(handle))?;
        Ok(())
    })?;
    Ok(interface)
}

fn open(instance: &InstanceState, address: String) -> impl Future<Output = Result<Conn, MysqlError>> + use<> {
    let (is_allowed, opening) = (instance.outbound.0.allows(&address), instance.mysql_opening.clone());
    async move {
        if !is_allowed {
            return Err(MysqlError::ConnectionFailed(format!("address {address} is not permitted")));
        }
        let _one_at_a_time = opening.lock().await;
        Conn::from_url(address).await.map_err(|error| MysqlError::ConnectionFailed(error.to_string()))
    }
}

fn keep(instance: &mut InstanceState, connection: Conn) -> Result<Resource<Shared>, MysqlError> {
    instance.table.push(Arc::new(Mutex::new(connection))).map_err(|error| MysqlError::Other(error.to_string()))
}

fn run(
    instance: &InstanceState,
    (connection, text, parameters): Statement,
) -> impl Future<Output = wasmtime::Result<Result<RowSet, MysqlError>>> + use<> {
    let connection = instance.table.get(&connection).cloned();
    let values = parameters.into_iter().map(|parameter| match parameter {
        Parameter::I64(number) => Ok(Value::Int(number)),
        Parameter::Text(text) => Ok(text.into()),
        Parameter::Bytes(bytes) => Ok(bytes.into()),
        Parameter::Null => Ok(Value::NULL),
        _ => wasmtime::bail!("the test host takes only 64-bit integers, text, bytes and null"),
    });
    async move {
        let values = Params::Positional(values.collect::<wasmtime::Result<_>>()?);
        let rows = connection?.lock().await.exec(text, values).await;
        Ok(rows.map_err(|error| MysqlError::QueryFailed(format!("{error:?}"))).and_then(convert))
    }
}

fn convert(rows: Vec<mysql_async::Row>) -> Result<RowSet, MysqlError> {
    let columns = rows.first().map(mysql_async::Row::columns).unwrap_or_default();
    let cells = rows.into_iter().map(|row| row.unwrap().into_iter().zip(columns.iter()).map(cell).collect());
    let named = columns.iter().map(|column| Column { name: column.name_str().into(), data_type: DataType::Other });
    Ok(RowSet { columns: named.collect(), rows: cells.collect::<Result<_, _>>()? })
}

fn stream(store: &Accessor<InstanceState>, RowSet { columns, rows }: RowSet) -> wasmtime::Result<Rows> {
    store.with(|mut store| {
        let outcome = FutureReader::new(&mut store, async { wasmtime::error::Ok(Ok(())) })?;
        Ok((columns, StreamReader::new(&mut store, rows)?, outcome))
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
