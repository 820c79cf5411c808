//! Connections, certificates and logins.
