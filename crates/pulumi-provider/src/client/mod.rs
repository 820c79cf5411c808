//! Starts any plugin binary and calls it as the engine would, without the Pulumi CLI. For tests and
//! benchmarks.
//!
//! ```no_run
//! use pulumi_provider::client::Plugin;
//! use pulumi_provider::{CheckRequest, Map, Urn};
//!
//! # async fn test() -> pulumi_provider::Result<()> {
//! let command = std::process::Command::new("target/debug/pulumi-resource-file");
//! let plugin = Plugin::start(command).await?;
//! plugin.configure("file", Map::new()).await?;
//! let urn = Urn::new("dev", "shop", "file:index:File", "readme");
//! let checked = plugin.check(CheckRequest { urn, ..Default::default() }).await?;
//! assert_eq!(checked.failures[0].property, "path");
//! # Ok(())
//! # }
//! ```

mod engine;

use std::process::{Command, ExitStatus, Stdio};

use prost::Message;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::messages::*;
use crate::wire::grpc::Client;
use crate::wire::status::from_status;
use crate::wire::{PROVIDER, Wire, pb};
use crate::{Error, ErrorKind, Log, Map, Result, Urn};
use engine::Engine;

/// A running plugin, with a stand-in engine on loopback. Dropping it kills the process.
pub struct Plugin {
    process: tokio::process::Child,
    pid: u32,
    client: Client,
    engine: Engine,
}

macro_rules! calls {
    ($($name:ident $method:literal $request:ty => $response:ty,)*) => {$(
        #[doc = concat!("Calls ", $method, ".")]
        pub async fn $name(&self, request: $request) -> Result<$response> {
            Wire::from_wire(self.call($method, &request.into_wire()).await?)
        }
    )*};
}

impl Plugin {
    /// Starts `command` with the engine's address as its last argument, and shakes hands. It keeps
    /// its own stderr.
    pub async fn start(command: Command) -> Result<Self> {
        Self::launch(command, false).await
    }

    /// Starts `command` with no address and attaches to it, as with `PULUMI_DEBUG_PROVIDERS`.
    pub async fn start_attached(command: Command) -> Result<Self> {
        Self::launch(command, true).await
    }

    async fn launch(command: Command, attach: bool) -> Result<Self> {
        let engine = Engine::start().await?;
        let doing = format!("starting {}", command.get_program().display());
        let mut command = tokio::process::Command::from(command);
        if !attach {
            command.arg(&engine.address);
        }
        let spawned = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn();
        let mut process = spawned.map_err(|error| Error::from(error).context(&doing))?;
        let port = read_port(&mut process)
            .await
            .map_err(|error| error.context(&doing))?;
        let client = Client::new(&format!("127.0.0.1:{port}"))?;
        let plugin = Self {
            pid: process.id().unwrap_or_default(),
            process,
            client,
            engine,
        };
        plugin.shake_hands().await?;
        if attach {
            let (): () = plugin
                .call(
                    "Attach",
                    &pb::PluginAttach {
                        address: plugin.engine.address.clone(),
                    },
                )
                .await?;
        }
        Ok(plugin)
    }

    async fn shake_hands(&self) -> Result<()> {
        let engine_address = self.engine.address.clone();
        let greeting = pb::ProviderHandshakeRequest {
            engine_address,
            configure_with_urn: true,
            invoke_with_preview: true,
        };
        match self.call("Handshake", &greeting).await {
            Err(error) if *error.kind() == ErrorKind::Unimplemented => Ok(()),
            outcome => outcome.map(|_: pb::ProviderHandshakeResponse| ()),
        }
    }

    async fn call<T: Message + Default>(&self, method: &str, request: &impl Message) -> Result<T> {
        self.client
            .call(&format!("{PROVIDER}{method}"), request)
            .await
    }

    /// The process's id.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Waits for the process to end.
    pub async fn wait(&mut self) -> Result<ExitStatus> {
        Ok(self.process.wait().await?)
    }

    /// Everything that the plugin has logged.
    pub fn logs(&self) -> Vec<Log> {
        self.engine.records().logs.clone()
    }

    /// Everything that the plugin has logged since this was last called.
    pub fn take_logs(&self) -> Vec<Log> {
        std::mem::take(&mut self.engine.records().logs)
    }

    /// What the latest [`construct`](Plugin::construct) registered, in order, starting with the
    /// component.
    pub fn registrations(&self) -> Vec<(Urn, Registration)> {
        self.engine.records().registrations.clone()
    }

    /// Calls GetPluginInfo, and returns the version.
    pub async fn version(&self) -> Result<String> {
        self.call("GetPluginInfo", &())
            .await
            .map(|info: pb::PluginInfo| info.version)
    }

    /// Calls GetSchema.
    pub async fn get_schema(&self, request: GetSchemaRequest) -> Result<String> {
        self.call("GetSchema", &request.into_wire())
            .await
            .map(|reply: pb::GetSchemaResponse| reply.schema)
    }

    /// Calls Configure, as the default provider of `package`.
    pub async fn configure(&self, package: &str, args: Map) -> Result<()> {
        let urn = Urn::new(
            "test",
            "test",
            &format!("pulumi:providers:{package}"),
            "default",
        );
        self.call("Configure", &ConfigureRequest { urn, args }.into_wire())
            .await
            .map(|_: pb::ConfigureResponse| ())
    }

    calls! {
        parameterize "Parameterize" ParameterizeRequest => ParameterizeResponse,
        check_config "CheckConfig" CheckRequest => CheckResponse,
        diff_config "DiffConfig" DiffRequest => DiffResponse,
        check "Check" CheckRequest => CheckResponse,
        diff "Diff" DiffRequest => DiffResponse,
        create "Create" CreateRequest => CreateResponse,
        read "Read" ReadRequest => ReadResponse,
        update "Update" UpdateRequest => UpdateResponse,
        delete "Delete" DeleteRequest => (),
        invoke "Invoke" InvokeRequest => InvokeResponse,
    }

    /// Calls Construct. No child is really created: each gets its name as its id, and its inputs as
    /// its outputs.
    pub async fn construct(&self, request: ConstructRequest) -> Result<ConstructResponse> {
        self.engine.records().run = (
            request.stack.clone(),
            request.project.clone(),
            request.preview,
        );
        self.engine.records().registrations.clear();
        let monitor_endpoint = self.engine.address.clone();
        let request = pb::ConstructRequest {
            monitor_endpoint,
            parallel: 16,
            ..request.into_wire()
        };
        Wire::from_wire(self.call("Construct", &request).await?)
    }

    /// Calls List.
    pub async fn list(&self, request: ListRequest) -> Result<ListResponse> {
        let replies = self
            .client
            .stream(&format!("{PROVIDER}List"), request.into_bytes())
            .await;
        let mut page = ListResponse::default();
        for reply in replies.map_err(from_status)? {
            let reply = pb::ListResponse::decode(reply)?;
            page.computed |= reply.computed.is_some();
            if let Some(pb::ListResult { id, name }) = reply.result {
                page.items.push(ListItem { id, name });
            }
            if let Some(next) = reply.continuation {
                page.continuation_token += &next.continuation_token;
            }
        }
        Ok(page)
    }

    /// Calls GetMappings.
    pub async fn get_mappings(&self, key: &str) -> Result<Vec<String>> {
        let reply = self
            .call("GetMappings", &pb::GetMappingsRequest { key: key.into() })
            .await;
        reply.map(|reply: pb::GetMappingsResponse| reply.providers)
    }

    /// Calls GetMapping.
    pub async fn get_mapping(&self, request: GetMappingRequest) -> Result<Option<Mapping>> {
        let mapping = Mapping::from_wire(self.call("GetMapping", &request.into_wire()).await?)?;
        Ok((mapping != Mapping::default()).then_some(mapping))
    }

    /// Calls Cancel, as Ctrl-C does.
    pub async fn cancel(&self) -> Result<()> {
        self.call("Cancel", &()).await
    }
}

async fn read_port(process: &mut tokio::process::Child) -> Result<u16> {
    let mut stdout = BufReader::new(
        process
            .stdout
            .take()
            .ok_or_else(|| Error::new("it has no stdout"))?,
    );
    let mut line = String::new();
    stdout.read_line(&mut line).await?;
    tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
    line.trim()
        .parse()
        .map_err(|_| Error::new(format!("it printed {line:?} instead of a port")))
}
