//! The commands that read a release, for a driver that keeps its records outside the cluster.

use serde_json::value::to_raw_value;

use super::record::{Metadata, Record, Stored, StoredChart};
use super::revision::Entry;
use super::runner::{Runner, json_in};
use crate::error::{Error, ErrorKind, Result, fail};

pub(super) async fn history(helm: &Runner, namespace: &str, name: &str) -> Result<Vec<Entry>> {
    let mut command = helm.command("history");
    command.args(["--output=json", "--max=1000000"]);
    command.option("namespace", namespace).arg("--").arg(name);
    let history = match helm.output(&mut command).await {
        Ok(output) => json_in(&output)?,
        Err(error) if error.kind() == ErrorKind::ReleaseNotFound => return Ok(Vec::new()),
        Err(error) => return Err(error),
    };
    let entries = history.as_array().into_iter().flatten().map(|entry| Entry {
        number: entry["revision"].as_u64().unwrap_or_default(),
        status: entry["status"].as_str().unwrap_or_default().to_owned(),
    });
    Ok(entries.collect())
}

pub(super) async fn record(
    helm: &Runner,
    namespace: &str,
    name: &str,
    number: u64,
) -> Result<Record> {
    let ask = async |subcommand, flags: &[&str]| {
        let mut command = helm.command(subcommand);
        command.arg("--output=json").args(flags);
        command.option("revision", number.to_string());
        command.option("namespace", namespace).arg("--").arg(name);
        helm.output(&mut command).await
    };
    // The status is the record without its chart.
    let status = json_in(&ask("status", &[]).await?)?;
    let Ok(mut stored) = serde_json::from_str::<Stored>(&status.to_string()) else {
        fail!("cannot read Helm's status of the release {namespace}/{name}");
    };
    let metadata = json_in(&ask("get metadata", &[]).await?)?;
    let text = |key: &str| metadata[key].as_str().unwrap_or_default().to_owned();
    let values = match ask("get values", &["--all"]).await?.trim() {
        "null" => None,
        values => Some(to_raw_value(&json_in(values)?).map_err(Error::new)?),
    };
    stored.chart = Some(StoredChart {
        metadata: Metadata {
            name: text("chart"),
            version: text("version"),
            app_version: text("appVersion"),
        },
        values,
    });
    Ok(Record::new(stored))
}
