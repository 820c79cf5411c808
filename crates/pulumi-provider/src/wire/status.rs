//! [`Error`] as a gRPC status with details.

use bytes::Bytes;
use prost::Message;
use tonic::{Code, Status};

use super::{decode, encode, pb, to_bytes};
use crate::{CheckFailure, Error, ErrorKind, Partial, Result};

const INIT_FAILED: &str = "type.googleapis.com/pulumirpc.ErrorResourceInitFailed";
const BAD_INPUTS: &str = "type.googleapis.com/pulumirpc.InputPropertiesError";

pub(crate) fn to_status(error: &Error) -> Status {
    match error.kind() {
        ErrorKind::Failed => Status::unknown(error.message()),
        ErrorKind::Unimplemented => Status::unimplemented(error.message()),
        ErrorKind::InvalidArgument(failures) if failures.is_empty() => {
            Status::invalid_argument(error.message())
        }
        ErrorKind::InvalidArgument(failures) => {
            let to_wire = |failure: &CheckFailure| pb::PropertyError {
                property_path: failure.property.clone(),
                reason: failure.reason.clone(),
            };
            let detail = pb::InputPropertiesError {
                errors: failures.iter().map(to_wire).collect(),
            };
            with_detail(error, Code::InvalidArgument, BAD_INPUTS, to_bytes(&detail))
        }
        ErrorKind::Partial(partial) => {
            let detail = pb::ErrorResourceInitFailed {
                id: partial.id.clone(),
                properties: encode(&partial.outputs),
                reasons: partial.reasons.clone(),
                inputs: if partial.inputs.is_empty() {
                    None
                } else {
                    encode(&partial.inputs)
                },
            };
            with_detail(error, Code::Unknown, INIT_FAILED, to_bytes(&detail))
        }
    }
}

fn with_detail(error: &Error, code: Code, type_url: &str, value: Bytes) -> Status {
    let details = vec![pb::RpcDetail {
        type_url: type_url.into(),
        value,
    }];
    let status = pb::RpcStatus {
        code: code as i32,
        message: error.message().into(),
        details,
    };
    Status::with_details(code, error.message(), to_bytes(&status))
}

pub(crate) fn from_status(status: Status) -> Error {
    let details = pb::RpcStatus::decode(status.details())
        .unwrap_or_default()
        .details;
    details
        .into_iter()
        .find_map(|detail| from_detail(detail).ok()?)
        .unwrap_or_else(|| match status.code() {
            Code::InvalidArgument => Error::invalid_argument(status.message()),
            Code::Unimplemented => Error::unimplemented(status.message()),
            _ => Error::new(status.message()),
        })
}

fn from_detail(detail: pb::RpcDetail) -> Result<Option<Error>> {
    Ok(match detail.type_url.as_str() {
        INIT_FAILED => {
            let pb::ErrorResourceInitFailed {
                id,
                properties,
                reasons,
                inputs,
            } = Message::decode(detail.value)?;
            Some(Error::partial(Partial {
                id,
                outputs: decode(properties)?,
                inputs: decode(inputs)?,
                reasons,
            }))
        }
        BAD_INPUTS => {
            let errors = pb::InputPropertiesError::decode(detail.value)?
                .errors
                .into_iter();
            Some(Error::invalid_properties(
                errors
                    .map(|it| CheckFailure::new(it.property_path, it.reason))
                    .collect(),
            ))
        }
        _ => None,
    })
}
