//! The authorities that the system's own store trusts for servers, in DER.
//!
//! `rustls_native_certs` leaves the store out if `SSL_CERT_FILE` is set, as conda sets it. Go does
//! not.

#[cfg(windows)]
pub(crate) fn read() -> Option<Vec<Vec<u8>>> {
    use schannel::cert_context::{CertContext, ValidUses};
    use schannel::cert_store::CertStore;

    const SERVER_AUTHENTICATION: &str = "1.3.6.1.5.5.7.3.1";
    let is_for_servers = |root: &CertContext| match root.valid_uses() {
        Ok(ValidUses::All) => true,
        Ok(ValidUses::Oids(uses)) => uses.iter().any(|it| it == SERVER_AUTHENTICATION),
        Err(_) => false,
    };
    let mut roots = Vec::new();
    // The user's store includes the machine's.
    if let Ok(store) = CertStore::open_current_user("ROOT") {
        for root in store.certs().filter(is_for_servers) {
            if root.is_time_valid().unwrap_or(false) {
                roots.push(root.to_der().to_vec());
            }
        }
    }
    Some(roots)
}

#[cfg(target_os = "macos")]
pub(crate) fn read() -> Option<Vec<Vec<u8>>> {
    use security_framework::trust_settings::TrustSettingsForCertificate::{TrustAsRoot, TrustRoot};
    use security_framework::trust_settings::{Domain, TrustSettings};

    let mut seen = std::collections::HashSet::new();
    let mut roots = Vec::new();
    // The first that lists a certificate decides.
    for domain in [Domain::User, Domain::Admin, Domain::System] {
        let settings = TrustSettings::new(domain);
        for root in settings.iter().into_iter().flatten() {
            let Ok(trust) = settings.tls_trust_settings_for_certificate(&root) else {
                continue;
            };
            // To be listed with no settings is to be trusted.
            let is_trusted = matches!(trust, None | Some(TrustRoot | TrustAsRoot));
            if seen.insert(root.to_der()) && is_trusted {
                roots.push(root.to_der());
            }
        }
    }
    Some(roots)
}

/// `None`, since these systems keep their authorities in files.
#[cfg(not(any(windows, target_os = "macos")))]
pub(crate) fn read() -> Option<Vec<Vec<u8>>> {
    None
}
