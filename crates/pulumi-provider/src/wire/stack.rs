//! The engine's functions that read resources: one of this run, or all in a stack's state.
//!
//! The second's reply holds every output of every resource. Only what is asked for is decoded.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

use super::{decode, encode, pb, to_bytes};
use crate::{Map, Result, Urn, Value};

const READ_RESOURCES: &str = "pulumi:pulumi:readStackResourceOutputs";
/// The key of the resources in the reply, and of the outputs in each.
const OUTPUTS: &str = "outputs";

/// Asks for the outputs that a resource of this run has so far.
pub(crate) fn resource_request(urn: &Urn) -> pb::InvokeRequest {
    pb::InvokeRequest {
        tok: "pulumi:pulumi:getResource".to_owned(),
        args: encode(&Map::from([("urn".to_owned(), urn.as_str().into())])),
        ..Default::default()
    }
}

/// Reads the reply to [`resource_request`].
pub(crate) fn resource_outputs(reply: pb::InvokeResponse) -> Result<Map> {
    let found = decode(reply.r#return)?;
    let state = found.get("state").and_then(Value::as_object);
    Ok(state.cloned().unwrap_or_default())
}

/// `stack` is `<organization>/<project>/<stack>`.
pub(crate) fn request(stack: &str) -> pb::InvokeRequest {
    pb::InvokeRequest {
        tok: READ_RESOURCES.to_owned(),
        args: encode(&Map::from([("stackName".to_owned(), stack.into())])),
        ..Default::default()
    }
}

/// A `google.protobuf.Struct`.
#[derive(prost::Message)]
struct Struct {
    #[prost(btree_map = "string, bytes", tag = "1")]
    fields: BTreeMap<String, Bytes>,
}

/// A `google.protobuf.Value` that may be a struct.
#[derive(prost::Message)]
struct StructValue {
    #[prost(message, optional, tag = "5")]
    members: Option<Struct>,
}

fn members(value: Option<Bytes>) -> Result<BTreeMap<String, Bytes>> {
    let value = StructValue::decode(value.unwrap_or_default())?;
    Ok(value.members.unwrap_or_default().fields)
}

/// The resources in the reply to [`request`], by their URNs.
fn resources(reply: pb::InvokeResponse) -> Result<BTreeMap<String, Bytes>> {
    let mut result = Struct::decode(reply.r#return.unwrap_or_default())?;
    members(result.fields.remove(OUTPUTS))
}

pub(crate) fn urns(reply: pb::InvokeResponse) -> Result<Vec<Urn>> {
    Ok(resources(reply)?.into_keys().map(Urn::from).collect())
}

/// The output of this name in each resource that has one.
pub(crate) fn outputs_named(reply: pb::InvokeResponse, name: &str) -> Result<Vec<Value>> {
    let mut found = Vec::new();
    for resource in resources(reply)?.into_values() {
        let mut fields = members(members(Some(resource))?.remove(OUTPUTS))?;
        fields.retain(|key, _| key == name);
        found.extend(decode(Some(to_bytes(&Struct { fields })))?.into_values());
    }
    Ok(found)
}
