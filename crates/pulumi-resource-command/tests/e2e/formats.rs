//! Stacks that our own releases wrote, opened by today's plugin. See `docs/formats.md`.

use testbed::formats::{FIRST_EDITION, Format, SECOND_EDITION};

use crate::installed;

#[test]
fn recorded_commands_open_and_hand_on_what_they_printed() {
    for format in Format::all() {
        let recording = format.recording("command");
        let stack = installed(recording.project());
        recording.open(&stack);

        stack.edit("__main__.py", FIRST_EDITION, SECOND_EDITION);
        assert_eq!(
            stack.up().changes(),
            ["replace triggered", "update updated"]
        );
        assert!(!stack.export().to_string().contains("dummy-password"));
        stack.destroy();

        // The release wrote the first line of each log.
        assert_eq!(
            stack.read("out/updated.log"),
            "create first-edition []\n\
             update second-edition [created first-edition]\n\
             delete second-edition [updated second-edition]\n"
        );
        assert_eq!(
            stack.read("out/triggered.log"),
            "create first-edition []\n\
             create second-edition []\n\
             delete first-edition [created first-edition]\n\
             delete second-edition [created second-edition]\n"
        );
        assert_eq!(
            stack.read("out/untouched.log"),
            "create any []\ndelete any [created any]\n"
        );
        assert_eq!(stack.read("out/secret.log"), "dummy-password\n");
    }
}
