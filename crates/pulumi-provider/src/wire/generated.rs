// @generated from proto/pulumi.proto.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ::prost::Enumeration)]
#[repr(i32)]
pub enum LogSeverity {
    Debug = 0,
    Info = 1,
    Warning = 2,
    Error = 3,
}
#[derive(Clone, Copy, Debug, PartialEq, Eq, ::prost::Enumeration)]
#[repr(i32)]
pub enum AutonamingMode {
    Propose = 0,
    Enforce = 1,
    Disable = 2,
}
#[derive(Clone, Copy, Debug, PartialEq, Eq, ::prost::Enumeration)]
#[repr(i32)]
pub enum DiffChanges {
    DiffUnknown = 0,
    DiffNone = 1,
    DiffSome = 2,
}
#[derive(Clone, Copy, Debug, PartialEq, Eq, ::prost::Enumeration)]
#[repr(i32)]
pub enum DiffKind {
    Add = 0,
    AddReplace = 1,
    Delete = 2,
    DeleteReplace = 3,
    Update = 4,
    UpdateReplace = 5,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct LogRequest {
    #[prost(enumeration = "LogSeverity", tag = "1")]
    pub severity: i32,
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(string, tag = "3")]
    pub urn: String,
    #[prost(bool, tag = "5")]
    pub ephemeral: bool,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct PluginInfo {
    #[prost(string, tag = "1")]
    pub version: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct PluginAttach {
    #[prost(string, tag = "1")]
    pub address: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ProviderHandshakeRequest {
    #[prost(string, tag = "1")]
    pub engine_address: String,
    #[prost(bool, tag = "4")]
    pub configure_with_urn: bool,
    #[prost(bool, tag = "7")]
    pub invoke_with_preview: bool,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ProviderHandshakeResponse {
    #[prost(bool, tag = "1")]
    pub accept_secrets: bool,
    #[prost(bool, tag = "2")]
    pub accept_resources: bool,
    #[prost(bool, tag = "3")]
    pub accept_outputs: bool,
    #[prost(bool, tag = "4")]
    pub supports_autonaming_configuration: bool,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ParameterizeRequest {
    #[prost(message, optional, tag = "1")]
    pub args: Option<ParametersArgs>,
    #[prost(message, optional, tag = "2")]
    pub value: Option<ParametersValue>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ParametersArgs {
    #[prost(string, repeated, tag = "1")]
    pub args: Vec<String>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ParametersValue {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub version: String,
    #[prost(bytes = "bytes", tag = "3")]
    pub value: ::prost::bytes::Bytes,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ParameterizeResponse {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub version: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct GetSchemaRequest {
    #[prost(string, tag = "2")]
    pub subpackage_name: String,
    #[prost(string, tag = "3")]
    pub subpackage_version: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct GetSchemaResponse {
    #[prost(string, tag = "1")]
    pub schema: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct GetMappingRequest {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub provider: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct GetMappingResponse {
    #[prost(string, tag = "1")]
    pub provider: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub data: ::prost::bytes::Bytes,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct GetMappingsRequest {
    #[prost(string, tag = "1")]
    pub key: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct GetMappingsResponse {
    #[prost(string, repeated, tag = "1")]
    pub providers: Vec<String>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ConfigureRequest {
    #[prost(btree_map = "string, string", tag = "1")]
    pub variables: ::std::collections::BTreeMap<String, String>,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub args: Option<::prost::bytes::Bytes>,
    #[prost(bool, tag = "3")]
    pub accept_secrets: bool,
    #[prost(bool, tag = "4")]
    pub accept_resources: bool,
    #[prost(bool, tag = "5")]
    pub sends_old_inputs: bool,
    #[prost(bool, tag = "6")]
    pub sends_old_inputs_to_delete: bool,
    #[prost(string, optional, tag = "8")]
    pub urn: Option<String>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ConfigureResponse {
    #[prost(bool, tag = "1")]
    pub accept_secrets: bool,
    #[prost(bool, tag = "2")]
    pub supports_preview: bool,
    #[prost(bool, tag = "3")]
    pub accept_resources: bool,
    #[prost(bool, tag = "4")]
    pub accept_outputs: bool,
    #[prost(bool, tag = "5")]
    pub supports_autonaming_configuration: bool,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct CheckRequest {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub olds: Option<::prost::bytes::Bytes>,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub news: Option<::prost::bytes::Bytes>,
    #[prost(bytes = "bytes", tag = "5")]
    pub random_seed: ::prost::bytes::Bytes,
    #[prost(string, tag = "6")]
    pub name: String,
    #[prost(string, tag = "7")]
    pub r#type: String,
    #[prost(message, optional, tag = "8")]
    pub autonaming: Option<AutonamingOptions>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct AutonamingOptions {
    #[prost(string, tag = "1")]
    pub proposed_name: String,
    #[prost(enumeration = "AutonamingMode", tag = "2")]
    pub mode: i32,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct CheckResponse {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub inputs: Option<::prost::bytes::Bytes>,
    #[prost(message, repeated, tag = "2")]
    pub failures: Vec<CheckFailure>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct CheckFailure {
    #[prost(string, tag = "1")]
    pub property: String,
    #[prost(string, tag = "2")]
    pub reason: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct DiffRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub olds: Option<::prost::bytes::Bytes>,
    #[prost(bytes = "bytes", optional, tag = "4")]
    pub news: Option<::prost::bytes::Bytes>,
    #[prost(string, repeated, tag = "5")]
    pub ignore_changes: Vec<String>,
    #[prost(bytes = "bytes", optional, tag = "6")]
    pub old_inputs: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct DiffResponse {
    #[prost(string, repeated, tag = "1")]
    pub replaces: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub stables: Vec<String>,
    #[prost(bool, tag = "3")]
    pub delete_before_replace: bool,
    #[prost(enumeration = "DiffChanges", tag = "4")]
    pub changes: i32,
    #[prost(string, repeated, tag = "5")]
    pub diffs: Vec<String>,
    #[prost(btree_map = "string, message", tag = "6")]
    pub detailed_diff: ::std::collections::BTreeMap<String, PropertyDiff>,
    #[prost(bool, tag = "7")]
    pub has_detailed_diff: bool,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct PropertyDiff {
    #[prost(enumeration = "DiffKind", tag = "1")]
    pub kind: i32,
    #[prost(bool, tag = "2")]
    pub input_diff: bool,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct CreateRequest {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub properties: Option<::prost::bytes::Bytes>,
    #[prost(double, tag = "3")]
    pub timeout: f64,
    #[prost(bool, tag = "4")]
    pub preview: bool,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct CreateResponse {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub properties: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ReadRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub properties: Option<::prost::bytes::Bytes>,
    #[prost(bytes = "bytes", optional, tag = "4")]
    pub inputs: Option<::prost::bytes::Bytes>,
    #[prost(double, tag = "10")]
    pub timeout: f64,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ReadResponse {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub properties: Option<::prost::bytes::Bytes>,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub inputs: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct UpdateRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub olds: Option<::prost::bytes::Bytes>,
    #[prost(bytes = "bytes", optional, tag = "4")]
    pub news: Option<::prost::bytes::Bytes>,
    #[prost(double, tag = "5")]
    pub timeout: f64,
    #[prost(string, repeated, tag = "6")]
    pub ignore_changes: Vec<String>,
    #[prost(bool, tag = "7")]
    pub preview: bool,
    #[prost(bytes = "bytes", optional, tag = "8")]
    pub old_inputs: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct UpdateResponse {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub properties: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct DeleteRequest {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub urn: String,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub properties: Option<::prost::bytes::Bytes>,
    #[prost(double, tag = "4")]
    pub timeout: f64,
    #[prost(bytes = "bytes", optional, tag = "5")]
    pub old_inputs: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct InvokeRequest {
    #[prost(string, tag = "1")]
    pub tok: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub args: Option<::prost::bytes::Bytes>,
    #[prost(bool, tag = "7")]
    pub preview: bool,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct InvokeResponse {
    #[prost(bytes = "bytes", optional, tag = "1")]
    pub r#return: Option<::prost::bytes::Bytes>,
    #[prost(message, repeated, tag = "2")]
    pub failures: Vec<CheckFailure>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ListRequest {
    #[prost(string, tag = "1")]
    pub token: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub query: Option<::prost::bytes::Bytes>,
    #[prost(int64, tag = "3")]
    pub limit: i64,
    #[prost(int64, tag = "4")]
    pub page_size: i64,
    #[prost(string, tag = "5")]
    pub continuation_token: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ListResponse {
    #[prost(message, optional, tag = "1")]
    pub computed: Option<ListComputed>,
    #[prost(message, optional, tag = "2")]
    pub result: Option<ListResult>,
    #[prost(message, optional, tag = "3")]
    pub continuation: Option<ListContinuation>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ListComputed {
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ListResult {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(string, tag = "2")]
    pub name: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ListContinuation {
    #[prost(string, tag = "1")]
    pub continuation_token: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ConstructRequest {
    #[prost(string, tag = "1")]
    pub project: String,
    #[prost(string, tag = "2")]
    pub stack: String,
    #[prost(btree_map = "string, string", tag = "3")]
    pub config: ::std::collections::BTreeMap<String, String>,
    #[prost(bool, tag = "4")]
    pub dry_run: bool,
    #[prost(int32, tag = "5")]
    pub parallel: i32,
    #[prost(string, tag = "6")]
    pub monitor_endpoint: String,
    #[prost(string, tag = "7")]
    pub r#type: String,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(string, tag = "9")]
    pub parent: String,
    #[prost(bytes = "bytes", optional, tag = "10")]
    pub inputs: Option<::prost::bytes::Bytes>,
    #[prost(btree_map = "string, message", tag = "11")]
    pub input_dependencies: ::std::collections::BTreeMap<String, PropertyDependencies>,
    #[prost(bool, optional, tag = "12")]
    pub protect: Option<bool>,
    #[prost(btree_map = "string, string", tag = "13")]
    pub providers: ::std::collections::BTreeMap<String, String>,
    #[prost(string, repeated, tag = "15")]
    pub dependencies: Vec<String>,
    #[prost(string, repeated, tag = "16")]
    pub config_secret_keys: Vec<String>,
    #[prost(string, repeated, tag = "18")]
    pub additional_secret_outputs: Vec<String>,
    #[prost(bytes = "bytes", optional, tag = "19")]
    pub custom_timeouts: Option<::prost::bytes::Bytes>,
    #[prost(string, tag = "20")]
    pub deleted_with: String,
    #[prost(bool, optional, tag = "21")]
    pub delete_before_replace: Option<bool>,
    #[prost(string, repeated, tag = "22")]
    pub ignore_changes: Vec<String>,
    #[prost(string, repeated, tag = "23")]
    pub replace_on_changes: Vec<String>,
    #[prost(bool, optional, tag = "24")]
    pub retain_on_delete: Option<bool>,
    #[prost(bytes = "bytes", optional, tag = "26")]
    pub resource_hooks: Option<::prost::bytes::Bytes>,
    #[prost(string, repeated, tag = "28")]
    pub replace_with: Vec<String>,
    #[prost(message, repeated, tag = "29")]
    pub aliases: Vec<Alias>,
    #[prost(bytes = "bytes", optional, tag = "30")]
    pub replacement_trigger: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ConstructResponse {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub state: Option<::prost::bytes::Bytes>,
    #[prost(btree_map = "string, message", tag = "3")]
    pub state_dependencies: ::std::collections::BTreeMap<String, PropertyDependencies>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct PropertyDependencies {
    #[prost(string, repeated, tag = "1")]
    pub urns: Vec<String>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct Alias {
    #[prost(string, optional, tag = "1")]
    pub urn: Option<String>,
    #[prost(message, optional, tag = "2")]
    pub spec: Option<AliasSpec>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct AliasSpec {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub r#type: String,
    #[prost(string, tag = "3")]
    pub stack: String,
    #[prost(string, tag = "4")]
    pub project: String,
    #[prost(string, optional, tag = "5")]
    pub parent_urn: Option<String>,
    #[prost(bool, optional, tag = "6")]
    pub no_parent: Option<bool>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct RegisterResourceRequest {
    #[prost(string, tag = "1")]
    pub r#type: String,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub parent: String,
    #[prost(bool, tag = "4")]
    pub custom: bool,
    #[prost(bytes = "bytes", optional, tag = "5")]
    pub object: Option<::prost::bytes::Bytes>,
    #[prost(bool, optional, tag = "6")]
    pub protect: Option<bool>,
    #[prost(string, repeated, tag = "7")]
    pub dependencies: Vec<String>,
    #[prost(string, tag = "8")]
    pub provider: String,
    #[prost(btree_map = "string, message", tag = "9")]
    pub property_dependencies: ::std::collections::BTreeMap<String, PropertyDependencies>,
    #[prost(bool, tag = "10")]
    pub delete_before_replace: bool,
    #[prost(string, tag = "11")]
    pub version: String,
    #[prost(string, repeated, tag = "12")]
    pub ignore_changes: Vec<String>,
    #[prost(bool, tag = "13")]
    pub accept_secrets: bool,
    #[prost(string, repeated, tag = "14")]
    pub additional_secret_outputs: Vec<String>,
    #[prost(string, tag = "16")]
    pub import_id: String,
    #[prost(bytes = "bytes", optional, tag = "17")]
    pub custom_timeouts: Option<::prost::bytes::Bytes>,
    #[prost(bool, tag = "18")]
    pub delete_before_replace_defined: bool,
    #[prost(bool, tag = "19")]
    pub supports_partial_values: bool,
    #[prost(bool, tag = "20")]
    pub remote: bool,
    #[prost(bool, tag = "21")]
    pub accept_resources: bool,
    #[prost(btree_map = "string, string", tag = "22")]
    pub providers: ::std::collections::BTreeMap<String, String>,
    #[prost(string, repeated, tag = "23")]
    pub replace_on_changes: Vec<String>,
    #[prost(bool, optional, tag = "25")]
    pub retain_on_delete: Option<bool>,
    #[prost(message, repeated, tag = "26")]
    pub aliases: Vec<Alias>,
    #[prost(string, tag = "27")]
    pub deleted_with: String,
    #[prost(bool, tag = "28")]
    pub alias_specs: bool,
    #[prost(bytes = "bytes", optional, tag = "34")]
    pub hooks: Option<::prost::bytes::Bytes>,
    #[prost(string, repeated, tag = "38")]
    pub replace_with: Vec<String>,
    #[prost(bytes = "bytes", optional, tag = "39")]
    pub replacement_trigger: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct RegisterResourceResponse {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(string, tag = "2")]
    pub id: String,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub object: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct RegisterResourceOutputsRequest {
    #[prost(string, tag = "1")]
    pub urn: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub outputs: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct SupportsFeatureResponse {
    #[prost(bool, tag = "1")]
    pub has_support: bool,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct ErrorResourceInitFailed {
    #[prost(string, tag = "1")]
    pub id: String,
    #[prost(bytes = "bytes", optional, tag = "2")]
    pub properties: Option<::prost::bytes::Bytes>,
    #[prost(string, repeated, tag = "3")]
    pub reasons: Vec<String>,
    #[prost(bytes = "bytes", optional, tag = "4")]
    pub inputs: Option<::prost::bytes::Bytes>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct InputPropertiesError {
    #[prost(message, repeated, tag = "1")]
    pub errors: Vec<PropertyError>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct PropertyError {
    #[prost(string, tag = "1")]
    pub property_path: String,
    #[prost(string, tag = "2")]
    pub reason: String,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct RpcStatus {
    #[prost(int32, tag = "1")]
    pub code: i32,
    #[prost(string, tag = "2")]
    pub message: String,
    #[prost(message, repeated, tag = "3")]
    pub details: Vec<RpcDetail>,
}
#[derive(Clone, PartialEq, ::prost::Message)]
pub struct RpcDetail {
    #[prost(string, tag = "1")]
    pub type_url: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub value: ::prost::bytes::Bytes,
}
