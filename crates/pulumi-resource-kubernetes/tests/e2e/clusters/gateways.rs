//! Gateways, webhooks and APIs that are down.
