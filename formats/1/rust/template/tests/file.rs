//! A file's whole life, with no Pulumi CLI.

use std::fs;

use pulumi_provider::Provider;
use pulumi_provider::prelude::*;
use pulumi_provider::testing::{Harness, Op};

#[test]
fn a_file_is_created_updated_repaired_moved_and_deleted() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let [a, b] = ["a", "b"].map(|name| dir.path().join(name).display().to_string());
    let (package, watched) = (provider::package(), a.clone());
    let token = format!("{}:index:File", package.name());
    let mut file =
        Harness::new(package, &token)?.observe(move || fs::read_to_string(&watched).ok());

    assert_eq!(
        file.up(properties! { "path": &*a, "content": "hello" })?,
        Op::Create
    );
    assert_eq!(file.outputs()["size"], 5.into());
    assert_eq!(
        file.up(properties! { "path": &*a, "content": Value::secret("swordfish") })?,
        Op::Update
    );

    fs::write(&a, "tampered")?;
    file.refresh()?;
    assert_eq!(
        file.up(properties! { "path": &*a, "content": Value::secret("swordfish") })?,
        Op::Update
    );
    assert_eq!(fs::read_to_string(&a)?, "swordfish");

    assert_eq!(
        file.up(properties! { "path": &*b, "content": "hello" })?,
        Op::Replace
    );
    file.destroy()?;
    assert_eq!(fs::read_dir(&dir)?.count(), 0);
    Ok(())
}
