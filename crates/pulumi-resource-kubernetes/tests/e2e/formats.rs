//! Stacks that our own releases wrote, opened by today's plugin. See `docs/formats.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use testbed::control_plane::Api;
use testbed::formats::{FIRST_EDITION, Format, Recording, SECOND_EDITION, find_again};
use testbed::{ControlPlane, Run, Stack, Which};

/// The recorded programs' password, as it is and in base64.
const PASSWORD: [&str; 2] = ["dummy-password", "ZHVtbXktcGFzc3dvcmQ="];

/// A recorded stack that has previewed as unchanged.
struct Opened {
    recording: Recording,
    stack: Stack,
    preview: Run,
}

impl Opened {
    fn new(format: &Format, name: &str) -> Self {
        let recording = format.recording(name);
        let stack = recording.project().with_plugin(Which::Ours);
        let preview = recording.open(&stack);
        Self {
            recording,
            stack,
            preview,
        }
    }

    fn namespace(&self) -> Api {
        ControlPlane::shared().in_namespace(&self.recording.namespace)
    }

    #[track_caller]
    fn config_map(&self, name: &str) -> Value {
        let found = self.namespace().get("v1", "ConfigMap", name);
        found.unwrap_or_else(|| panic!("there is no ConfigMap {name}"))
    }

    /// The recorded objects that still exist, as they are now.
    fn live_objects(&self) -> Vec<Value> {
        let recorded = self.recording.objects();
        recorded
            .iter()
            .filter_map(|object| find_again(ControlPlane::shared(), object))
            .collect()
    }

    /// The field managers that the recorded state has for the object of this name.
    fn stored_managers(&self, name: &str) -> Vec<Value> {
        let resources = self.recording.resources();
        resources
            .iter()
            .filter(|resource| resource["outputs"]["metadata"]["name"] == name)
            .map(|resource| resource["outputs"]["__fieldManager"].clone())
            .collect()
    }

    /// Deploys the second edition of a file. No object may be replaced, or gain a field manager
    /// that the state does not name. Each with the first edition's label must get the second's.
    #[track_caller]
    fn update(&self, file: &str) -> Run {
        let before = self.live_objects();
        self.stack.edit(file, FIRST_EDITION, SECOND_EDITION);
        let up = self.stack.up();
        for old in before {
            let name = name_of(&old);
            let new = find_again(ControlPlane::shared(), &old);
            let new = new.unwrap_or_else(|| panic!("{name} is gone: {up}"));
            assert_eq!(new["metadata"]["uid"], old["metadata"]["uid"], "{name}");
            let mut known = managers(&old, "manager");
            known.extend(self.stored_managers(&name));
            for manager in managers(&new, "manager") {
                assert!(known.contains(&manager), "{name} has gained {manager}");
            }
            if old["metadata"]["labels"][FIRST_EDITION] == "true" {
                let labels = &new["metadata"]["labels"];
                assert_eq!(labels[FIRST_EDITION], Value::Null, "{name}");
                assert_eq!(labels[SECOND_EDITION], "true", "{name}");
            }
        }
        up
    }

    /// Destroys the stack, and returns the names of the recorded objects that remain beside their
    /// namespace.
    #[track_caller]
    fn destroy(&self) -> Vec<String> {
        self.stack.destroy();
        let live = self.live_objects();
        let remaining = live.iter().filter(|object| object["kind"] != "Namespace");
        remaining.map(name_of).collect()
    }

    #[track_caller]
    fn assert_password_is_encrypted(&self) {
        let state = self.stack.export().to_string();
        for spelling in PASSWORD {
            assert!(!state.contains(spelling), "{spelling} is in the state");
        }
    }
}

fn name_of(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap().to_owned()
}

/// One key of each entry in `managedFields`, leaving out the entries for the status.
fn managers(object: &Value, key: &str) -> Vec<Value> {
    let entries = object["metadata"]["managedFields"].as_array().unwrap();
    entries
        .iter()
        .filter(|entry| entry["subresource"] != "status")
        .map(|entry| entry[key].clone())
        .collect()
}

#[test]
fn objects_under_both_kinds_of_apply_patches_and_a_claim_open() {
    for format in Format::all() {
        let opened = Opened::new(&format, "objects");
        assert!(opened.preview.warnings().is_empty(), "{}", opened.preview);
        let claim =
            || opened.config_map("claimed")["metadata"]["annotations"]["pulumi.com/claim"].clone();
        let recorded_claim = claim();
        assert!(recorded_claim.is_string());

        let up = opened.update("__main__.py");
        let expected = [
            "delete previous-owner",
            "update client-autonamed",
            "update client-crd",
            "update client-database",
            "update client-login",
            "update client-revised",
            "update client-widget",
            "update patch",
            "update server-autonamed",
            "update server-crd",
            "update server-database",
            "update server-login",
            "update server-revised",
            "update server-widget",
        ];
        assert_eq!(up.changes(), expected);
        let operations = |name| managers(&opened.config_map(name), "operation");
        assert_eq!(operations("client-revised"), ["Update"]);
        assert_eq!(operations("server-revised"), ["Apply"]);
        up.assert_mentions("has been taken over by another resource");
        assert_eq!(claim(), recorded_claim);
        assert_eq!(
            opened.config_map("theirs")["data"],
            json!({"owner": "someone-else", SECOND_EDITION: "true", "untouched": "true"})
        );
        opened.assert_password_is_encrypted();

        // The Patches leave their object, with its owner's field alone.
        assert_eq!(opened.destroy(), ["theirs"]);
        assert_eq!(
            opened.config_map("theirs")["data"],
            json!({"owner": "someone-else"})
        );
    }
}

#[test]
fn compact_state_opens_and_stays_compact() {
    for format in Format::all() {
        let opened = Opened::new(&format, "compact");
        let up = opened.update("__main__.py");
        assert_eq!(up.changes(), ["update crd", "update widget"]);

        // The diff is against the schema that the state left out, and so names one field of it.
        let in_schema = |path: &&String| path.starts_with("spec.");
        let changed = Vec::from_iter(up.step("crd").diff.keys().filter(in_schema));
        let size = "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.size";
        assert_eq!(changed, [&format!("{size}.description")]);
        let live = opened.live_objects();
        let crd = live
            .iter()
            .find(|object| object["kind"] == "CustomResourceDefinition");
        let schema = &crd.unwrap()["spec"]["versions"][0]["schema"];
        assert!(schema.to_string().contains(SECOND_EDITION), "{schema}");

        let outputs = &opened.stack.resource("crd")["outputs"];
        assert_eq!(outputs["metadata"]["managedFields"], Value::Null);
        assert_eq!(
            outputs["spec"]["versions"],
            json!([{"name": "v1", "served": true, "storage": true}])
        );
        assert_eq!(opened.destroy(), [""; 0]);
    }
}

#[test]
fn an_extensions_parameter_opens_with_its_renamed_properties() {
    for format in Format::all() {
        let opened = Opened::new(&format, "extension");
        assert!(opened.preview.warnings().is_empty(), "{}", opened.preview);
        assert_eq!(opened.update("__main__.py").changes(), ["update widget"]);
        let namespace = opened.namespace();
        let live = namespace.get("extension.formats.test/v1", "Widget", "widget");
        assert_eq!(
            live.unwrap()["spec"],
            json!({"example.test/edition": SECOND_EDITION, "3d": true, "pulumi": "renamed"})
        );
        assert_eq!(
            opened.stack.resource("widget")["outputs"]["spec"],
            json!({"example_test_edition": SECOND_EDITION, "x3d": true, "pulumi_": "renamed"})
        );
        assert_eq!(opened.destroy(), [""; 0]);
    }
}

#[test]
fn a_release_and_a_chart_with_its_hooks_record_open() {
    for format in Format::all() {
        let opened = Opened::new(&format, "helm");
        let preview = &opened.preview;
        assert!(!preview.mentions("The update runs"), "{preview}");

        // An install hook that ran again would be another object, which `update` refuses.
        let up = opened.update("site/templates/objects.yaml");
        let namespace = &opened.recording.namespace;
        let expected = [
            format!("update chart:{namespace}/chart-pulumi-hooks"),
            format!("update chart:{namespace}/chart-settings"),
            "update release".to_owned(),
        ];
        assert_eq!(up.changes(), expected);
        opened.config_map("chart-upgrade-hook");
        opened.config_map("release-upgrade-hook");

        // Only the recorded checksum shows that the Release's chart was edited.
        assert_eq!(Vec::from_iter(up.step("release").diff.keys()), ["checksum"]);
        let status = &opened.stack.resource("release")["outputs"]["status"];
        assert_eq!(status["revision"], 2);
        let status_in_helm = |revision: u32| {
            let name = format!("sh.helm.release.v1.release.v{revision}");
            let record = opened.namespace().get("v1", "Secret", &name).unwrap();
            record["metadata"]["labels"]["status"].clone()
        };
        assert_eq!(status_in_helm(1), "superseded");
        assert_eq!(status_in_helm(2), "deployed");
        opened.assert_password_is_encrypted();

        assert_eq!(
            opened.destroy(),
            ["chart-install-hook", "release-install-hook"]
        );
        assert_eq!(opened.namespace().list("v1", "Secret"), [Value::Null; 0]);
    }
}

/// The text of each file that a render directory holds, by its path in there.
fn rendered_files(dir: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for folder in fs::read_dir(dir).unwrap() {
        for file in fs::read_dir(folder.unwrap().path()).unwrap() {
            let path = file.unwrap().path();
            let text = fs::read_to_string(&path).unwrap();
            files.insert(path.strip_prefix(dir).unwrap().to_owned(), text);
        }
    }
    files
}

#[test]
fn rendered_files_keep_their_names_and_bytes() {
    for format in Format::all() {
        let Opened {
            recording, stack, ..
        } = Opened::new(&format, "rendered");
        stack.edit("__main__.py", FIRST_EDITION, SECOND_EDITION);
        let expected = [
            "update autonamed",
            "update crd",
            "update login",
            "update reader",
        ];
        assert_eq!(stack.up().changes(), expected);

        let mut expected = rendered_files(&recording.files());
        for text in expected.values_mut() {
            *text = text.replace(FIRST_EDITION, SECOND_EDITION);
        }
        let out = stack.dir().join("out");
        assert_eq!(rendered_files(&out), expected);

        stack.destroy();
        assert_eq!(rendered_files(&out), BTreeMap::new());
    }
}
