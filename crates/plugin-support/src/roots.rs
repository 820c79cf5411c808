//! The certificate authorities that this machine trusts, found where Go programs find them.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use rustls_native_certs::load_certs_from_paths;

use crate::platform::certificate_store;

/// Where distributions keep their bundle. Only the first that exists is read.
const BUNDLES: [&str; 7] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/usr/local/etc/ssl/cert.pem",
];
const FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

/// A bundle of certificates, and folders of them.
type Places = (Option<PathBuf>, Vec<PathBuf>);

/// Each trusted certificate, in DER. What cannot be read is skipped.
pub fn load() -> Vec<Vec<u8>> {
    let store = certificate_store::read();
    let (file, folders) = (env::var_os("SSL_CERT_FILE"), env::var_os("SSL_CERT_DIR"));
    let (bundle, folders) = match store {
        Some(_) => named_places(file, folders),
        None => places(file, folders),
    };
    let mut found = load_certs_from_paths(bundle.as_deref(), None).certs;
    for folder in folders {
        found.extend(load_certs_from_paths(None, Some(&folder)).certs);
    }
    let mut roots = store.unwrap_or_default();
    roots.extend(found.iter().map(|root| root.to_vec()));
    roots.sort_unstable();
    roots.dedup();
    roots
}

/// An empty variable counts as unset.
fn named_places(file: Option<OsString>, folders: Option<OsString>) -> Places {
    let bundle = file.filter(|file| !file.is_empty()).map(PathBuf::from);
    let folders = folders.filter(|folders| !folders.is_empty());
    (bundle, folders.iter().flat_map(env::split_paths).collect())
}

/// Each variable takes the place of its own default alone.
fn places(file: Option<OsString>, folders: Option<OsString>) -> Places {
    let (bundle, mut folders) = named_places(file, folders);
    let mut usual_bundles = BUNDLES.into_iter().map(PathBuf::from);
    let bundle = bundle.or_else(|| usual_bundles.find(|bundle| bundle.exists()));
    if folders.is_empty() {
        folders = FOLDERS.map(PathBuf::from).into();
    }
    (bundle, folders)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_variable_replaces_only_its_own_default() {
        let (bundle, folders) = places(None, None);
        assert_eq!(
            places(Some("own.pem".into()), None),
            (Some("own.pem".into()), folders.clone())
        );
        assert_eq!(
            places(None, Some("a:b".into())),
            (bundle.clone(), vec!["a".into(), "b".into()])
        );
        assert_eq!(places(Some("".into()), Some("".into())), (bundle, folders));
    }
}
