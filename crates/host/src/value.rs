//! The values that pass to and from Redis and MySQL.

use std::{str::FromStr, vec};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Integer(i64),
    Bytes(Vec<u8>),
}

#[macro_export]
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::value::Value::from($value)),*] };
}

impl Value {
    /// As Redis takes an argument.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Null => Vec::new(),
            Self::Integer(number) => number.to_string().into(),
            Self::Bytes(bytes) => bytes.clone(),
        }
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Integer(count as i64)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Bytes(text.into_bytes())
    }
}

impl From<Vec<u8>> for Value {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Bytes(text.into())
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

pub trait FromValue: Sized {
    fn from_value(value: Value) -> Result<Self>;
}

impl FromValue for i64 {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Integer(number) => Ok(number),
            Value::Bytes(digits) => {
                str::from_utf8(&digits)?.parse().context("a store sent no integer where one belongs")
            }
            Value::Null => bail!("a store sent nothing where an integer belongs"),
        }
    }
}

impl FromValue for bool {
    fn from_value(value: Value) -> Result<Self> {
        Ok(i64::from_value(value)? != 0)
    }
}

impl FromValue for Vec<u8> {
    fn from_value(value: Value) -> Result<Self> {
        let Value::Bytes(bytes) = value else { bail!("a store sent no text where some belongs") };
        Ok(bytes)
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<Self> {
        Ok(String::from_utf8(Vec::from_value(value)?)?)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self> {
        (value != Value::Null).then(|| T::from_value(value)).transpose()
    }
}

/// A Redis reply or a MySQL row, read from left to right.
pub struct Fields(vec::IntoIter<Value>);

impl From<Vec<Value>> for Fields {
    fn from(values: Vec<Value>) -> Self {
        Self(values.into_iter())
    }
}

impl Fields {
    pub fn read<T: FromValue>(&mut self) -> Result<T> {
        T::from_value(self.0.next().context("a store's reply is too short")?)
    }

    pub fn parse<T: FromStr<Err: Into<anyhow::Error>>>(&mut self) -> Result<T> {
        self.read::<String>()?.parse().map_err(Into::into)
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        Ok(serde_json::from_slice(&self.read::<Vec<u8>>()?)?)
    }
}
