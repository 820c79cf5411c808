//! The tables for `pulumi convert --from terraform`.

use kube_schema::terraform;
use pulumi_provider::{GetMappingRequest, Mapping};

/// The providers of an ecosystem that there is a table for.
pub(crate) fn providers(ecosystem: &str) -> Vec<String> {
    if ecosystem != "terraform" {
        return Vec::new();
    }
    terraform::PROVIDERS.map(str::to_owned).into()
}

/// The table for the provider that is asked for, or for the first if none is named.
pub(crate) fn table(request: &GetMappingRequest) -> Option<Mapping> {
    let is_wanted = |name: &String| request.provider.is_empty() || *name == request.provider;
    let provider = providers(&request.key).into_iter().find(is_wanted)?;
    let data = terraform::mapping(&provider)?.to_string().into_bytes();
    Some(Mapping { data, provider })
}
