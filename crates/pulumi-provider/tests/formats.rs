//! Providers that were written for a release, against today's crate. See `docs/formats.md`.

use std::fs;

use testbed::checkout;
use testbed::formats::{CargoProject, FIRST_EDITION, Format, SECOND_EDITION};

#[test]
fn each_releases_template_and_examples_compile_and_pass_their_tests() {
    for format in Format::all() {
        let project = CargoProject::new(&format.dir().join("rust"), &checkout());
        let report = project.cargo(&["test", "--workspace"]);
        // One test each from the template, the guide and the doc comments.
        for test in [
            "a_file_is_created_updated_repaired_moved_and_deleted ... ok",
            "a_greeting_is_made ... ok",
            "compile fail ... ok",
        ] {
            assert!(report.contains(test), "{test} is not in {report}");
        }
    }
}

#[test]
fn typed_state_opens_and_is_migrated_by_a_later_provider() {
    for format in Format::all() {
        let recording = format.recording("typed");
        let provider = CargoProject::new(&recording.dir.join("provider"), &checkout());
        let stack = recording.project();
        stack.link_plugin("notes", "1.0.0", &provider.build("pulumi-resource-notes"));
        recording.open(&stack);

        stack.edit("__main__.py", FIRST_EDITION, SECOND_EDITION);
        let up = stack.up();
        assert_eq!(up.changes(), ["update edited"]);
        assert_eq!(up.step("edited").new["outputs"]["writes"], 2);
        assert_eq!(stack.read("out/edited.txt"), SECOND_EDITION);

        // The successor calls `text` `content`. Without its `upgrade`, that would be in the diff.
        stack.link_plugin("notes", "1.0.0", &provider.build("notes-successor"));
        stack.edit("__main__.py", r#""text""#, r#""content""#);
        let up = stack.up();
        assert_eq!(up.changes(), ["update edited", "update untouched"]);
        assert!(up.step("untouched").diff.is_empty(), "{up}");
        let migrated = stack.resource("untouched");
        let outputs = &migrated["outputs"];
        assert_eq!(outputs["__stateVersion"], 2);
        assert_eq!(outputs["writes"], 1, "a migration calls no `update`");
        assert!(outputs["text"].is_null(), "{outputs}");
        assert!(outputs["content"]["ciphertext"].is_string(), "{outputs}");
        assert_eq!(stack.read("out/untouched.txt"), "dummy-password");

        stack.destroy();
        assert_eq!(fs::read_dir(stack.dir().join("out")).unwrap().count(), 0);
    }
}
