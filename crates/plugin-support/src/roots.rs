//! The certificate authorities that this machine trusts, found where Go programs find them.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustls_native_certs::{load_certs_from_paths, load_native_certs};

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

/// Each trusted certificate, in DER. What cannot be read is skipped.
pub fn load() -> Vec<Vec<u8>> {
    let mut found = Vec::new();
    if cfg!(any(windows, target_os = "macos")) {
        found = load_native_certs().certs;
    } else {
        let (bundle, folders) = places(env::var_os("SSL_CERT_FILE"), env::var_os("SSL_CERT_DIR"));
        found.extend(load_certs_from_paths(bundle.as_deref(), None).certs);
        for folder in folders {
            found.extend(load_certs_from_paths(None, Some(&folder)).certs);
        }
    }
    let mut roots: Vec<Vec<u8>> = found.iter().map(|root| root.to_vec()).collect();
    roots.sort_unstable();
    roots.dedup();
    roots
}

/// Each variable takes the place of its own default alone. An empty one counts as unset.
fn places(file: Option<OsString>, folders: Option<OsString>) -> (Option<PathBuf>, Vec<PathBuf>) {
    let bundle = match file {
        Some(file) if !file.is_empty() => Some(file.into()),
        _ => BUNDLES
            .into_iter()
            .find(|bundle| Path::new(bundle).exists())
            .map(PathBuf::from),
    };
    let folders = match folders {
        Some(folders) if !folders.is_empty() => env::split_paths(&folders).collect(),
        _ => FOLDERS.map(PathBuf::from).into(),
    };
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
