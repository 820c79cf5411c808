//! A [`ComponentResource`] behind the untyped call.

use super::traits::ComponentResource;
use crate::types::check::{Extra, check};
use crate::types::secrecy::mark_declared;
use crate::{ConstructRequest, ConstructResponse, Error, Monitor, Output, Properties, Result};

pub(super) async fn construct<C: ComponentResource>(
    request: ConstructRequest,
    monitor: Monitor,
) -> Result<ConstructResponse> {
    let mut inputs = request.inputs;
    let failures = check(&C::fields(), &mut inputs, Extra::Refuse);
    if !failures.is_empty() {
        return Err(Error::invalid_properties(failures)
            .context(format!("{} `{}`", request.type_token, request.name)));
    }
    for (key, dependencies) in request.input_dependencies {
        if let Some(input) = inputs.get_mut(&key)
            && !dependencies.is_empty()
        {
            let value = std::mem::take(input);
            *input = Output {
                value,
                dependencies,
            }
            .into();
        }
    }
    let component = monitor.register_component().await?;
    component.context().hide_secrets_in_map(&inputs);
    let plan = C::construct(C::plan_from_map(&inputs), &component).await?;
    let mut outputs = C::Outputs::plan_to_map(plan);
    mark_declared(&C::Outputs::fields(), &mut outputs);
    component.finish(outputs).await
}
