//! The messages about packages, configuration, listing and logs, to and from protobuf.

use super::{Wire, decode, encode, pb};
use crate::messages::*;
use crate::{Error, Log, Result, Severity, Value};

impl Wire for ParameterizeRequest {
    type Message = pb::ParameterizeRequest;

    fn into_wire(self) -> Self::Message {
        match self {
            Self::Args(args) => Self::Message {
                args: Some(pb::ParametersArgs { args }),
                value: None,
            },
            Self::Value {
                name,
                version,
                value,
            } => Self::Message {
                args: None,
                value: Some(pb::ParametersValue {
                    name,
                    version,
                    value: value.into(),
                }),
            },
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        match (message.args, message.value) {
            (_, Some(parameters)) => Ok(Self::Value {
                name: parameters.name,
                version: parameters.version,
                value: parameters.value.into(),
            }),
            (Some(parameters), None) => Ok(Self::Args(parameters.args)),
            (None, None) => Err(Error::invalid_argument("there are no parameters")),
        }
    }
}

impl Wire for ParameterizeResponse {
    type Message = pb::ParameterizeResponse;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            name: self.name,
            version: self.version,
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            name: message.name,
            version: message.version,
        })
    }
}

impl Wire for GetSchemaRequest {
    type Message = pb::GetSchemaRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            subpackage_name: self.subpackage_name,
            subpackage_version: self.subpackage_version,
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            subpackage_name: message.subpackage_name,
            subpackage_version: message.subpackage_version,
        })
    }
}

impl Wire for GetMappingRequest {
    type Message = pb::GetMappingRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            key: self.key,
            provider: self.provider,
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            key: message.key,
            provider: message.provider,
        })
    }
}

impl Wire for Mapping {
    type Message = pb::GetMappingResponse;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            provider: self.provider,
            data: self.data.into(),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            provider: message.provider,
            data: message.data.into(),
        })
    }
}

impl Wire for ConfigureRequest {
    type Message = pb::ConfigureRequest;

    fn into_wire(self) -> Self::Message {
        // Providers written in Go still read the older form, in which every value is a string.
        let package = self.urn.type_token().rsplit(':').next().unwrap_or_default();
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_json().to_string(), str::to_owned)
        };
        Self::Message {
            variables: self
                .args
                .iter()
                .map(|(key, value)| (format!("{package}:config:{key}"), text(value)))
                .collect(),
            args: encode(&self.args),
            accept_secrets: true,
            accept_resources: true,
            sends_old_inputs: true,
            sends_old_inputs_to_delete: true,
            urn: (!self.urn.is_empty()).then(|| self.urn.into()),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            urn: message.urn.unwrap_or_default().into(),
            args: decode(message.args)?,
        })
    }
}

fn count_to_wire(count: Option<u64>) -> i64 {
    count.unwrap_or_default().try_into().unwrap_or(i64::MAX)
}

fn count_from_wire(count: i64) -> Option<u64> {
    count.try_into().ok().filter(|count| *count > 0)
}

impl Wire for ListRequest {
    type Message = pb::ListRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            token: self.token,
            query: encode(&self.query),
            limit: count_to_wire(self.limit),
            page_size: count_to_wire(self.page_size),
            continuation_token: self.continuation_token,
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            token: message.token,
            query: decode(message.query)?,
            limit: count_from_wire(message.limit),
            page_size: count_from_wire(message.page_size),
            continuation_token: message.continuation_token,
        })
    }
}

/// The stream that stands for a page.
pub(crate) fn list_messages(page: ListResponse) -> Vec<pb::ListResponse> {
    if page.computed {
        return vec![pb::ListResponse {
            computed: Some(pb::ListComputed {}),
            ..Default::default()
        }];
    }
    let result = |ListItem { id, name }| pb::ListResponse {
        result: Some(pb::ListResult { id, name }),
        ..Default::default()
    };
    let mut messages: Vec<_> = page.items.into_iter().map(result).collect();
    if !page.continuation_token.is_empty() {
        let continuation = Some(pb::ListContinuation {
            continuation_token: page.continuation_token,
        });
        messages.push(pb::ListResponse {
            continuation,
            ..Default::default()
        });
    }
    messages
}

impl Wire for Log {
    type Message = pb::LogRequest;

    fn into_wire(self) -> Self::Message {
        let severity = match self.severity {
            Severity::Debug => pb::LogSeverity::Debug,
            Severity::Info => pb::LogSeverity::Info,
            Severity::Warning => pb::LogSeverity::Warning,
            Severity::Error => pb::LogSeverity::Error,
        };
        Self::Message {
            severity: severity.into(),
            message: self.message,
            urn: self.urn.into(),
            ephemeral: self.ephemeral,
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let severity = match message.severity() {
            pb::LogSeverity::Debug => Severity::Debug,
            pb::LogSeverity::Info => Severity::Info,
            pb::LogSeverity::Warning => Severity::Warning,
            pb::LogSeverity::Error => Severity::Error,
        };
        Ok(Self {
            severity,
            message: message.message,
            urn: message.urn.into(),
            ephemeral: message.ephemeral,
        })
    }
}
