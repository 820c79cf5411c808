//! The tables for `pulumi convert --from terraform`.

use kube_schema::terraform;
use pulumi_provider::{GetMappingRequest, Mapping};

const KEY: &str = "terraform";

/// The providers of an ecosystem that there is a table for.
pub(crate) fn providers(key: &str) -> Vec<String> {
    terraform::PROVIDERS
        .into_iter()
        .filter(|_| key == KEY)
        .map(str::to_owned)
        .collect()
}

pub(crate) fn table(request: &GetMappingRequest) -> Option<Mapping> {
    let provider = providers(&request.key)
        .into_iter()
        .find(|name| [name, ""].contains(&&*request.provider))?;
    Some(Mapping {
        data: terraform::mapping(&provider)?.to_string().into_bytes(),
        provider,
    })
}
