//! Clusters as people have them: far away, behind a gateway, with webhooks and busy controllers.

mod containers;
mod deletes;
mod distance;

mod gateways;

pub(crate) mod platforms;

mod transport;
