//! Compiles generated SDKs in each language that can be had. `cargo xtask test --sdks` runs this.

use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use testbed::tools::{self, SDK_VERSION, Tool};
use testbed::{ControlPlane, Plugin};

use super::sdks::{Sdks, python_name, run};
use super::{CORPUS, add_corpus, add_crds, awkward, offline};

/// Imports every module, and resolves the types of every class as the runtime does before it
/// registers a resource.
const IMPORT_ALL: &str = r#"
import importlib, pkgutil, sys
import pulumi, pulumi._types as types

package = importlib.import_module(sys.argv[1])
resources = 0
for found in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    module = importlib.import_module(found.name)
    for cls in [it for it in vars(module).values() if isinstance(it, type) and it.__module__ == found.name]:
        if types.is_input_type(cls):
            types.input_type_types(cls)
        elif types.is_output_type(cls):
            types.output_type_types(cls)
        elif issubclass(cls, pulumi.CustomResource):
            types.resource_types(cls)
            resources += 1
assert resources, "the package has no resources"
"#;

/// Vets on the CLI's own dependencies, which are built already.
fn go_vet(module: &Path, name: &str) {
    let pins = Tool::Generators.dir().join("src");
    fs::copy(pins.join("go.mod"), module.join("go.mod")).unwrap();
    fs::copy(pins.join("go.sum"), module.join("go.sum")).unwrap();
    let go = |args: &[&str]| {
        run(Command::new("go")
            .args(args)
            .current_dir(module)
            .env("GOWORK", "off"))
    };
    let base = format!("-require=github.com/pulumi/pulumi-kubernetes/sdk/v4@v{SDK_VERSION}");
    go(&["mod", "edit", "-module", name, &base]);
    go(&["vet", "-mod=mod", "./..."]);
}

fn compile(plugin: &Plugin, packages: &[&str], language: &str) {
    for package in packages {
        let sdks = Sdks::generate(plugin, &[package], &[language]);
        let dir = sdks.dir(package, language);
        match language {
            "nodejs" => drop(sdks.compile_typescript(package)),
            "go" => go_vet(&dir, package),
            _ => {
                let module = python_name(package);
                run(Command::new(tools::python())
                    .args(["-B", "-c", IMPORT_ALL, &module])
                    .current_dir(dir));
            }
        }
    }
}

fn corpus(language: &str) {
    let plugin = offline();
    if add_corpus(&plugin, &CORPUS).is_some() {
        compile(&plugin, &CORPUS, language);
    }
}

fn awkward_crds(language: &str) {
    let (plugin, mut rng) = (offline(), Rng::with_seed(0));
    let sets = ["one", "two", "three"]
        .map(|domain| awkward::crds(&mut rng, |label| format!("{label}.{domain}.test")));
    add_crds(
        &plugin,
        "alone",
        &[sets[0].clone(), vec![awkward::every_name()]].concat(),
    );
    add_crds(&plugin, "together", &sets[1..].concat());
    compile(&plugin, &["alone", "together"], language);
}

#[test]
fn the_corpus_passes_tsc() {
    corpus("nodejs");
}

#[test]
fn the_corpus_imports_in_python() {
    corpus("python");
}

#[test]
fn the_corpus_passes_go_vet() {
    corpus("go");
}

#[test]
fn awkward_crds_pass_tsc() {
    awkward_crds("nodejs");
}

#[test]
fn awkward_crds_import_in_python() {
    awkward_crds("python");
}

#[test]
fn awkward_crds_pass_go_vet() {
    awkward_crds("go");
}

#[test]
fn the_sdk_for_a_cluster_s_own_document_passes_tsc() {
    let document = ControlPlane::shared().kubectl(&["get", "--raw", "/openapi/v2"]);
    let schema =
        kube_schema::schema_from_openapi(serde_json::from_str(&document).unwrap(), SDK_VERSION)
            .unwrap();
    let sdks = Sdks::from_schemas(|_| schema.to_string(), &["kubernetes"], &["nodejs"]);
    assert!(
        sdks.compile_typescript("kubernetes")
            .join("apps/v1/deployment.js")
            .is_file()
    );
}
