//! Stacks that the official provider wrote.

use testbed::{ControlPlane, Stack};

#[test]
fn a_stack_of_many_kinds_previews_as_unchanged_until_it_is_edited() {
    let Some(stack) = Stack::fixture(ControlPlane::shared().kubeconfig(), "kinds") else {
        return;
    };
    assert_eq!(stack.expect_no_changes().warnings(), [] as [&str; 0]);

    stack.edit(
        "__main__.py",
        r#""user": "shop", "password""#,
        r#""user": "admin", "password""#,
    );
    stack.edit(
        "__main__.py",
        r#""kind": "Group", "name": "retail""#,
        r#""kind": "Group", "name": "sales""#,
    );
    // The objects are not in this cluster, so an update cannot be tried. A replacement can.
    let preview = stack
        .pulumi(&["preview", "--target", "**Secret::login"])
        .success();
    assert_eq!(preview.changes(), ["replace login"]);
    assert_eq!(
        Vec::from_iter(preview.step("login").diff.keys()),
        ["data.user"]
    );

    // With no cluster there are no dry runs, and the updates show.
    let unreachable = stack.with_env("KUBECONFIG", "missing");
    let preview = unreachable.preview();
    assert!(
        preview.changes().contains(&"update viewer".to_owned()),
        "{preview}"
    );
}

#[test]
fn a_client_side_stack_previews_as_unchanged_until_it_is_edited() {
    let Some(stack) = Stack::fixture(ControlPlane::shared().kubeconfig(), "client-side") else {
        return;
    };
    stack.expect_no_changes();
    stack.edit(
        "__main__.py",
        r#""owner": "billing""#,
        r#""owner": "sales""#,
    );
    assert_eq!(stack.preview().changes(), ["replace elsewhere"]);
}
