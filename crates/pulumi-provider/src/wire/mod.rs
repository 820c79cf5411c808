//! Everything that knows protobuf or gRPC.

pub(crate) mod call;
mod component;
pub(crate) mod converter;
pub(crate) mod grpc;
mod package;
pub(crate) mod reply;
mod resource;
pub(crate) mod stack;
pub(crate) mod status;
mod structs;

#[rustfmt::skip]
#[allow(dead_code, clippy::all)]
#[path = "generated.rs"]
pub(crate) mod pb;

use bytes::Bytes;

pub(crate) use component::component_registration;
pub(crate) use package::list_messages;

use crate::{Map, Result};

pub(crate) const PROVIDER: &str = "/pulumirpc.ResourceProvider/";
pub(crate) const LOG: &str = "/pulumirpc.Engine/Log";
pub(crate) const PUBLISH_VIEWS: &str = "/pulumirpc.ResourceStatus/PublishViewSteps";
pub(crate) const INVOKE: &str = "/pulumirpc.ResourceMonitor/Invoke";
pub(crate) const REGISTER: &str = "/pulumirpc.ResourceMonitor/RegisterResource";
pub(crate) const REGISTER_OUTPUTS: &str = "/pulumirpc.ResourceMonitor/RegisterResourceOutputs";

/// A public type that travels as a protobuf message.
pub(crate) trait Wire: Sized {
    type Message: prost::Message + Default;

    fn into_wire(self) -> Self::Message;

    fn from_wire(message: Self::Message) -> Result<Self>;

    fn into_bytes(self) -> Bytes {
        to_bytes(&self.into_wire())
    }

    fn from_bytes(bytes: Bytes) -> Result<Self> {
        Self::from_wire(prost::Message::decode(bytes)?)
    }
}

impl Wire for () {
    type Message = ();

    fn into_wire(self) {}

    fn from_wire((): ()) -> Result<()> {
        Ok(())
    }
}

pub(crate) fn to_bytes(message: &impl prost::Message) -> Bytes {
    message.encode_to_vec().into()
}

/// Properties as a `google.protobuf.Struct` field.
pub(crate) fn encode(properties: &Map) -> Option<Bytes> {
    Some(structs::encode(properties).into())
}

/// The properties in a `google.protobuf.Struct` field. An absent one is empty.
pub(crate) fn decode(field: Option<Bytes>) -> Result<Map> {
    structs::decode(&field.unwrap_or_default())
}

/// Converts each item of a list.
fn each<A, B: From<A>>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}
