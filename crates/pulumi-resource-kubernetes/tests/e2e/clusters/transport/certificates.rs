//! Which certificates are accepted. kubectl is asked about each, and must agree.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use testbed::{block_on, tools};

use super::front::{AUTHORITY, BY_CA, LOOPBACK, P256, P384, P521, Pki};
use crate::configuration::{client, launch, openssl};
use crate::lifecycle::assert_says;

const VERSIONS: [&str; 2] = ["TLSv1_2", "TLSv1_3"];
const EXPIRED: &str = "-not_before 20200101000000Z -not_after 20200102000000Z";

fn kubectl_connects(pki: &Pki, kubeconfig: &Value, variables: &[(&str, &str)]) -> bool {
    fs::write(pki.path("kubeconfig"), kubeconfig.to_string()).unwrap();
    let mut kubectl = Command::new(tools::kubernetes().join("kubectl"));
    kubectl
        .env_clear()
        .env("HOME", pki.path(""))
        .env("KUBECONFIG", pki.path("kubeconfig"))
        .envs(variables.iter().copied())
        .args(["get", "--raw", "/"]);
    kubectl.output().unwrap().status.success()
}

/// The name that the server was asked for.
#[track_caller]
fn connect(pki: &Pki, front: &[&str], cluster: Value, user: Value) -> Result<Value, String> {
    let front = pki.serve(front);
    let kubeconfig = front.kubeconfig(cluster, user);
    let outcome = match block_on(client(&kubeconfig).get_path("/").send()) {
        Ok(reply) => Ok(reply.object["asked"].clone()),
        Err(error) => Err(error.to_string()),
    };
    let expected = kubectl_connects(pki, &kubeconfig, &[]);
    assert_eq!(outcome.is_ok(), expected, "kubectl differs: {outcome:?}");
    outcome
}

#[track_caller]
fn judge(pki: &Pki, server: &[&str]) -> Result<Value, String> {
    pki.issue("server", server);
    connect(pki, &["TLSv1_3", "server"], pki.trust(), json!({}))
}

#[test]
fn every_curve_may_sign_with_every_hash() {
    for (curve, hashes) in [
        (P256, &["-sha512"][..]),
        (P384, &["-sha512"]),
        (P521, &["-sha256", "-sha384", "-sha512"]),
    ] {
        let pki = Pki::new(&[curve, AUTHORITY]);
        for &hash in hashes {
            judge(&pki, &[P256, BY_CA, LOOPBACK, hash]).unwrap();
        }
        // Another authority of the same name.
        pki.issue("ca", &[curve, AUTHORITY]);
        let error = connect(&pki, &["TLSv1_3", "server"], pki.trust(), json!({}));
        assert_says(error.unwrap_err(), &["unknown authority"]);
    }
}

#[test]
fn the_server_and_the_client_may_have_p521_keys() {
    let pki = Pki::new(&[P256, AUTHORITY]);
    pki.issue("server", &[P521, BY_CA, LOOPBACK]);
    pki.issue("me", &[P521, BY_CA]);
    openssl(&pki.path(""), "ec -in me.key -out me.sec1");
    for (version, key) in [("TLSv1_2", "me.sec1"), ("TLSv1_3", "me.key")] {
        let user = json!({"client-certificate": pki.path("me.crt"), "client-key": pki.path(key)});
        connect(&pki, &[version, "server", "ca.crt"], pki.trust(), user).unwrap();
    }
    let mixed =
        json!({"client-certificate": pki.path("me.crt"), "client-key": pki.path("server.key")});
    let error = connect(&pki, &["TLSv1_3", "server", "ca.crt"], pki.trust(), mixed).unwrap_err();
    assert_says(error, &["does not belong"]);
}

#[test]
fn a_version_1_certificate_has_no_name_and_so_passes_only_unverified() {
    let pki = Pki::new(&[P256, AUTHORITY]);
    let error = judge(&pki, &[P256, BY_CA, "-x509v1"]).unwrap_err();
    assert_says(error, &["no subject alternative name"]);
    for version in VERSIONS {
        let unverified = json!({"insecure-skip-tls-verify": true});
        connect(&pki, &[version, "server"], unverified, json!({})).unwrap();
    }
    judge(&Pki::new(&[P256, "-x509v1"]), &[P256, BY_CA, LOOPBACK]).unwrap();
}

#[test]
fn a_server_may_be_an_authority_and_is_checked_like_any_other() {
    let constraint = "-addext nameConstraints=critical,excluded;DNS:banned.test";
    let pki = Pki::new(&[P256, AUTHORITY, constraint]);
    let other_name = "-addext subjectAltName=DNS:other.test";
    let banned_name = "-addext subjectAltName=IP:127.0.0.1,DNS:banned.test";
    let for_clients = "-addext extendedKeyUsage=clientAuth";
    for role in ["", AUTHORITY] {
        judge(&pki, &[P256, role, BY_CA, LOOPBACK]).unwrap();
        for (flags, words) in [
            ([BY_CA, other_name, ""], "only for other.test"),
            (["", LOOPBACK, ""], "unknown authority"),
            ([BY_CA, LOOPBACK, EXPIRED], "expired"),
            ([BY_CA, LOOPBACK, "-sha1"], "such as SHA-1"),
            ([BY_CA, LOOPBACK, for_clients], "server authentication"),
            ([BY_CA, banned_name, ""], "NameConstraint"),
        ] {
            let error = judge(&pki, &[P256, role, &flags.join(" ")]).unwrap_err();
            assert_says(error, &[words]);
        }
    }
}

#[test]
fn a_chain_may_have_an_intermediate_only_if_that_is_an_authority() {
    let pki = Pki::new(&[P256, AUTHORITY]);
    let by_middle = "-CA middle.crt -CAkey middle.key";
    for (role, is_accepted) in [(AUTHORITY, true), (LOOPBACK, false)] {
        pki.issue("middle", &[P384, role, BY_CA]);
        pki.issue("server", &[P256, AUTHORITY, by_middle, LOOPBACK, "-sha512"]);
        let chain = ["server.crt", "middle.crt"].map(|name| fs::read(pki.path(name)).unwrap());
        fs::write(pki.path("server.crt"), chain.concat()).unwrap();
        let outcome = connect(&pki, &["TLSv1_3", "server"], pki.trust(), json!({}));
        assert_eq!(outcome.is_ok(), is_accepted, "{outcome:?}");
    }
}

#[test]
fn a_trusted_certificate_vouches_for_others_only_as_a_current_authority() {
    let for_signatures = "-addext keyUsage=digitalSignature";
    for flags in [
        [AUTHORITY, EXPIRED],
        [AUTHORITY, for_signatures],
        [AUTHORITY, "-addext extendedKeyUsage=clientAuth"],
        [LOOPBACK, ""],
    ] {
        let pki = Pki::new(&[P256, &flags.join(" ")]);
        let error = judge(&pki, &[P256, BY_CA, LOOPBACK]).unwrap_err();
        assert_says(error, &["has expired, or may not sign"]);
    }
    let for_both = "-addext extendedKeyUsage=clientAuth,serverAuth";
    judge(
        &Pki::new(&[P256, AUTHORITY, for_both]),
        &[P256, BY_CA, LOOPBACK],
    )
    .unwrap();
    for (flags, is_accepted) in [
        ("", true),
        (AUTHORITY, true),
        ("-sha1", true),
        (EXPIRED, false),
    ] {
        let pki = Pki::new(&[P256, LOOPBACK, flags]);
        let itself = connect(&pki, &["TLSv1_3", "ca"], pki.trust(), json!({}));
        assert_eq!(itself.is_ok(), is_accepted, "{flags}: {itself:?}");
    }
}

#[test]
fn a_name_with_a_long_label_is_asked_for_and_checked() {
    let pki = Pki::new(&[P256, AUTHORITY]);
    let label = "6b".repeat(40);
    let names = format!("-addext subjectAltName=DNS:*.teleport.test,DNS:{label}.exact.test");
    pki.issue("server", &[P256, BY_CA, &names]);
    pki.issue("me", &[P256, BY_CA]);
    let ask = |version: &str, name: &str| {
        let mut cluster = pki.trust();
        cluster["tls-server-name"] = name.into();
        let user =
            json!({"client-certificate": pki.path("me.crt"), "client-key": pki.path("me.key")});
        connect(&pki, &[version, "server", "ca.crt"], cluster, user)
    };
    for (version, domain) in VERSIONS.into_iter().zip(["teleport.test", "exact.test"]) {
        let name = format!("{label}.{domain}");
        assert_eq!(ask(version, &name).unwrap(), name);
    }
    let error = ask("TLSv1_3", &format!("{label}0.exact.test")).unwrap_err();
    assert_says(error, &["not valid for", "set `tls-server-name`"]);
}

#[cfg(target_os = "linux")]
#[test]
fn ssl_cert_file_and_ssl_cert_dir_name_the_authorities() {
    let pki = Pki::plain();
    fs::create_dir(pki.path("roots")).unwrap();
    fs::copy(pki.path("ca.crt"), pki.path("roots/any-name")).unwrap();
    let front = pki.serve(&["TLSv1_3", "server"]);
    let kubeconfig = front.kubeconfig(json!({}), json!({}));
    let path = |name: &str| pki.path(name).display().to_string();
    let list = format!("{}:{}", path("absent"), path("roots"));
    for (file, folders, is_trusted) in [
        (path("ca.crt"), String::new(), true),
        (String::new(), list.clone(), true),
        (path("absent"), list, true),
        (path("absent"), path("absent"), false),
    ] {
        let variables = [("SSL_CERT_FILE", &*file), ("SSL_CERT_DIR", &*folders)];
        assert_eq!(kubectl_connects(&pki, &kubeconfig, &variables), is_trusted);
        let plugin = launch(&variables);
        let config = json!({"kubeconfig": kubeconfig.to_string()});
        plugin.configure(config).unwrap();
        let mut namespace = plugin.resource("kubernetes:core/v1:Namespace", "it");
        let words = match is_trusted {
            true => "not a Kubernetes API server",
            false => "unknown authority",
        };
        assert_says(namespace.import("web").unwrap_err(), &[words]);
    }
}
