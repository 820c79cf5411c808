//! The tools, and what each is pinned to.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};

use super::debian::unpack_runtime;
use super::recipe::{Recipe, Source, go, run};
use super::versions::{SDK_VERSION, kubernetes_minor, kubernetes_packages};

/// Something that tests need and a machine may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// etcd, the API server, the controller manager and kubectl.
    Kubernetes,
    /// The kubelet, containerd and what else the [real node](crate::real_node) runs.
    RealNode,
    /// An admission webhook for the real node, as the static program `webhook`.
    Webhook,
    /// Pulumi CLI 3.125 and its Python host.
    OldCli,
    /// Python with the SDKs and linters.
    Python,
    /// Python with the Kubernetes SDK 3.24.2.
    OldSdk,
    /// Node with the SDKs and TypeScript.
    Node,
    /// Helm 3.20.2, which the official provider embeds.
    Helm,
    /// Helm 3.19.
    Helm3,
    Helm4,
    /// Kustomize 5.8.1, as `install` builds it.
    Kustomize,
    /// Terraform, with its Kubernetes and Helm providers in the folder `plugins`.
    Terraform,
    /// OpenSSH, and a library that gives its server a table of users of its own.
    OpenSsh,
    /// The server behind `examples/postgres`.
    Postgres,
    /// The server behind [`Remote`](crate::Remote).
    Remotes,
    /// The checker of licences and banned crates.
    CargoDeny,
    /// PowerShell 7, for `install.ps1`.
    PowerShell,
    /// actionlint and ShellCheck.
    ScriptLinters,
    /// Pulumi CLI 3.277.
    Cli,
    /// The official provider.
    Oracle,
    /// Pulumi's YAML language host.
    YamlHost,
    /// Pulumi's schema binder and SDK generators, as the program `generate-sdks`.
    Generators,
    /// Rust with its library's source, Zig and cargo-zigbuild, which build for every platform.
    Cross,
}

macro_rules! pins {
    ($dir:literal: $($file:literal),+) => {
        &[$(($file, include_str!(concat!("../../pins/", $dir, "/", $file)))),+]
    };
}

impl Tool {
    /// Every tool that the tests use, the quickest first.
    pub const ALL: [Tool; 22] = [
        Tool::Kubernetes,
        Tool::RealNode,
        Tool::OldCli,
        Tool::Python,
        Tool::OldSdk,
        Tool::Node,
        Tool::Helm3,
        Tool::Helm4,
        Tool::Terraform,
        Tool::OpenSsh,
        Tool::Postgres,
        Tool::Webhook,
        Tool::Remotes,
        Tool::CargoDeny,
        Tool::PowerShell,
        Tool::ScriptLinters,
        Tool::Kustomize,
        Tool::Helm,
        Tool::Cli,
        Tool::Oracle,
        Tool::YamlHost,
        Tool::Generators,
    ];

    /// The tool's folder, after installing it if this is the first need.
    pub fn install(self) -> Result<PathBuf> {
        self.recipe().install()
    }

    /// As [`Tool::install`], but panics with the cause.
    pub fn dir(self) -> PathBuf {
        self.install().unwrap_or_else(|error| panic!("{error:#}"))
    }

    /// The folder of the tool's programs.
    pub fn bin(self) -> PathBuf {
        self.dir().join("bin")
    }

    fn recipe(self) -> Recipe {
        let recipe = |name, title, source| Recipe {
            name,
            title,
            source,
            pins: &[],
            extra: |_| Ok(()),
        };
        let conda = |name, title, packages| recipe(name, title, Source::Conda(packages));
        match self {
            Tool::Kubernetes if kubernetes_minor() == 28 => Recipe {
                pins: pins!("kubernetes-1.28": "go.mod", "go.sum"),
                extra: build_servers,
                ..conda(
                    "kubernetes",
                    "Kubernetes 1.28 (a Go build of about 6 minutes)",
                    kubernetes_packages(),
                )
            },
            Tool::Kubernetes => conda("kubernetes", "Kubernetes", kubernetes_packages()),
            Tool::RealNode => Recipe {
                pins: pins!("real-node": "debian.txt"),
                extra: unpack_runtime,
                ..conda("real-node", "a kubelet and containerd", REAL_NODE)
            },
            Tool::Webhook => Recipe {
                pins: pins!("webhook": "go.mod", "main.go"),
                ..recipe("webhook", "an admission webhook", WEBHOOK)
            },
            Tool::OldCli => conda(
                "pulumi-3.125",
                "Pulumi 3.125",
                &["pulumi-core=3.125.0", "pulumi-sdk-python=3.125.0"],
            ),
            Tool::Python => Recipe {
                pins: pins!("python": "requirements.txt"),
                extra: pip_install,
                ..conda(
                    "python",
                    "Python with the Pulumi SDKs",
                    &["python=3.12", "pip"],
                )
            },
            Tool::OldSdk => Recipe {
                pins: pins!("old-sdk": "requirements.txt"),
                extra: pip_install,
                ..conda(
                    "old-sdk",
                    "Python with the Kubernetes SDK 3.24.2",
                    &["python=3.12", "pip"],
                )
            },
            Tool::Node => Recipe {
                pins: pins!("node": "package.json"),
                extra: npm_install,
                ..conda("node", "Node with the Pulumi SDKs", &["nodejs=22"])
            },
            Tool::Helm => Recipe {
                pins: pins!("../../kube-manifests/reference-helm": "go.mod", "go.sum"),
                ..recipe("helm", "Helm 3.20.2 (a Go build of about 4 minutes)", HELM)
            },
            Tool::Helm3 => conda("helm-3", "Helm 3", &["kubernetes-helm=3.19"]),
            Tool::Helm4 => conda("helm-4", "Helm 4", &["kubernetes-helm=4.2.0"]),
            Tool::Kustomize => Recipe {
                pins: pins!("../../kube-manifests/reference-kustomize": "go.mod", "go.sum"),
                ..recipe("kustomize", "Kustomize 5.8.1 (a Go build)", KUSTOMIZE)
            },
            Tool::Terraform => conda("terraform", "Terraform", TERRAFORM),
            Tool::CargoDeny => conda("cargo-deny", "cargo-deny", &["cargo-deny=0.19.0"]),
            Tool::PowerShell => conda("powershell", "PowerShell", &["powershell=7.6.6"]),
            Tool::ScriptLinters => conda(
                "script-linters",
                "actionlint and ShellCheck",
                &["actionlint=1.7.12", "shellcheck=0.11.0"],
            ),
            Tool::Remotes => Recipe {
                pins: pins!("remotes": "go.mod", "go.sum", "main.go"),
                ..recipe("remotes", "a chart, OCI and Git server", REMOTES)
            },
            Tool::OpenSsh => conda(
                "openssh",
                "OpenSSH",
                &["openssh=10.5p1", "nss_wrapper=1.1.16"],
            ),
            Tool::Cross => Recipe {
                pins: pins!("cross": "requirements.txt"),
                extra: pip_install_alone,
                ..conda("cross", "compilers for other platforms", CROSS)
            },
            Tool::Postgres => conda("postgres", "PostgreSQL", &["postgresql=18.6"]),
            Tool::Cli => Recipe {
                pins: pins!("cli": "go.mod", "go.sum"),
                extra: link_python_host,
                ..recipe(
                    "pulumi-3.277",
                    "Pulumi 3.277 (a Go build of about 7 minutes)",
                    CLI,
                )
            },
            Tool::Oracle => Recipe {
                pins: pins!("oracle": "go.mod", "go.sum", "main.go"),
                extra: copy_oracle_data,
                ..recipe(
                    "oracle",
                    "the official provider (a Go build of about 12 minutes)",
                    ORACLE,
                )
            },
            Tool::YamlHost => Recipe {
                pins: pins!("yaml": "go.mod", "go.sum"),
                ..recipe(
                    "yaml-host",
                    "Pulumi's YAML host (a Go build of about 3 minutes)",
                    YAML_HOST,
                )
            },
            Tool::Generators => Recipe {
                pins: pins!("generators": "go.mod", "go.sum", "main.go"),
                ..recipe(
                    "generators",
                    "Pulumi's SDK generators (a Go build on the CLI's dependencies)",
                    GENERATORS,
                )
            },
        }
    }
}

const REAL_NODE: &[&str] = &[
    "kubernetes-node=1.34.3",
    "cni-plugins=1.3.0",
    "socat=1.8.1.3",
];
const CROSS: &[&str] = &[
    "rust=1.95.0",
    "rust-src=1.95.0",
    "zig=0.15.2",
    "bubblewrap=0.11",
    "python=3.12",
    "pip",
];
const TERRAFORM: &[&str] = &[
    "terraform=1.15.5",
    "terraform-provider-kubernetes=3.1.0",
    "terraform-provider-helm=3.1.2",
];
const WEBHOOK: Source = Source::StaticGo {
    package: ".",
    program: "webhook",
    ldflags: "-s -w",
};
const REMOTES: Source = Source::Go {
    package: ".",
    program: "remotes",
    ldflags: "-s -w",
};
const HELM: Source = Source::StaticGo {
    package: "helm.sh/helm/v3/cmd/helm",
    program: "helm",
    ldflags: include_str!("../../../kube-manifests/reference-helm/ldflags"),
};
const KUSTOMIZE: Source = Source::StaticGo {
    package: "sigs.k8s.io/kustomize/kustomize/v5",
    program: "kustomize",
    ldflags: include_str!("../../../kube-manifests/reference-kustomize/ldflags"),
};
const CLI: Source = Source::Go {
    package: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
    program: "pulumi",
    ldflags: "-s -w -X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v3.277.0",
};
const ORACLE: Source = Source::Go {
    package: ".",
    program: "pulumi-resource-kubernetes",
    ldflags: "-s -w -X github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version=4.34.2",
};
const YAML_HOST: Source = Source::Go {
    package: "github.com/pulumi/pulumi-yaml/cmd/pulumi-language-yaml",
    program: "pulumi-language-yaml",
    ldflags: "-s -w",
};
const GENERATORS: Source = Source::Go {
    package: ".",
    program: "generate-sdks",
    ldflags: "-s -w",
};

fn pip_install(dir: &Path) -> Result<()> {
    run(&mut pip(dir))
}

/// cargo-zigbuild would bring a second Zig.
fn pip_install_alone(dir: &Path) -> Result<()> {
    run(pip(dir).arg("--no-deps"))
}

fn pip(dir: &Path) -> Command {
    let flags = [
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "--root-user-action=ignore",
        "-r",
    ];
    let mut pip = Command::new(dir.join("bin/python"));
    // If the setup script of SDK 3.x found `pulumi`, it would download the official plugin.
    pip.env("PATH", dir.join("bin"))
        .args(flags)
        .arg(dir.join("src/requirements.txt"))
        .env("PYTHONNOUSERSITE", "1");
    pip
}

fn npm_install(dir: &Path) -> Result<()> {
    fs::copy(dir.join("src/package.json"), dir.join("package.json"))?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(
        [dir.join("bin")]
            .into_iter()
            .chain(env::split_paths(&inherited)),
    )?;
    // The Kubernetes SDK's install script would download the official plugin.
    let flags = [
        "install",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--no-update-notifier",
        "--loglevel=error",
    ];
    run(Command::new(dir.join("bin/npm"))
        .args(flags)
        .current_dir(dir)
        .env("PATH", path))
}

/// Builds the servers of Kubernetes 1.28, which report the version that the linker gives them.
fn build_servers(dir: &Path) -> Result<()> {
    let version = ["gitVersion=v1.28.15", "gitMajor=1", "gitMinor=28"];
    let ldflags = version
        .map(|part| format!(" -X k8s.io/component-base/version.{part}"))
        .concat();
    run(go(&dir.join("src")).args([
        "build",
        "-ldflags",
        &format!("-s -w{ldflags}"),
        "-o",
        "../bin/",
        "tool",
    ]))
}

/// The current Python host is not published as a Go module, and the old one serves the current CLI.
fn link_python_host(dir: &Path) -> Result<()> {
    let old = Tool::OldCli.install()?.join("bin");
    for program in ["pulumi-language-python", "pulumi-language-python-exec"] {
        symlink(old.join(program), dir.join("bin").join(program))?;
    }
    Ok(())
}

fn copy_oracle_data(dir: &Path) -> Result<()> {
    let src = dir.join("src");
    let data = module_dir(&src, "github.com/pulumi/pulumi-kubernetes/provider/v4")?
        .join("cmd/pulumi-resource-kubernetes");
    let mut schema: serde_json::Value =
        serde_json::from_slice(&fs::read(data.join("schema.json"))?)?;
    schema["version"] = SDK_VERSION.into();
    fs::write(src.join("schema.json"), schema.to_string())?;
    fs::write(
        src.join("terraform-mapping.json"),
        fs::read(data.join("terraform-mapping.json"))?,
    )?;
    Ok(())
}

fn module_dir(src: &Path, module: &str) -> Result<PathBuf> {
    let output = go(src)
        .args(["mod", "download", "-json", module])
        .stderr(Stdio::inherit())
        .output()?;
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    answer["Dir"]
        .as_str()
        .map(PathBuf::from)
        .with_context(|| format!("cannot download {module}: {}", answer["Error"]))
}
