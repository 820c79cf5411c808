//! Copies over SFTP.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pulumi_provider::{Archive, ArchiveSource, Asset, Value};
use serde_json::json;
use testbed::tools::Tool;

use crate::sshd::Sshd;
use crate::{GO_ON, assert_random_id, create, plugin, stack, text_asset};

const PRELUDE: &str = r#"
        import json, pulumi
        from pulumi import AssetArchive, FileArchive, FileAsset, StringAsset
        from pulumi_command import remote

        connection = json.load(open("connection.json"))
        def copy(name, source, path, **more):
            return remote.CopyToRemote(name, connection=connection, source=source, remote_path=path, **more)
        def copy_file(name, path, to, **more):
            return remote.CopyFile(name, connection=connection, local_path=path, remote_path=to, **more)
"#;

fn project(program: &str) -> (Sshd, testbed::Stack) {
    let (sshd, stack) = (Sshd::start(""), stack(&format!("{PRELUDE}{program}")));
    stack.write("connection.json", sshd.by_key().to_string());
    for (path, text) in [("f", "file"), ("d/a", "a"), ("d/sub dir/b é", "b")] {
        stack.write(path, text);
    }
    fs::create_dir_all(sshd.home().join("folder/d")).unwrap();
    for path in ["file1", "file2", "folder/d/a"] {
        fs::write(sshd.home().join(path), "something longer that was there").unwrap();
    }
    (sshd, stack)
}

#[test]
fn each_source_lands_where_it_should_and_is_copied_again_only_if_it_changed() {
    let (sshd, stack) = project(
        r#"
        pulumi.export("id", copy("new", FileAsset("f"), "new/deep/f2").id)
        copy("text", StringAsset("text"), "new/deep/t")
        copy("short", StringAsset("s"), "file2")
        copy("over", FileAsset("f"), "file1")
        copy("into", FileAsset("f"), "folder")
        copy("tree", FileArchive("d"), "folder")
        copy("made", FileArchive("d"), "made/here")
        copy("contents", FileArchive("d/"), "contents")
        copy("dot", FileArchive("d/."), "dot")
        copy("packed", FileArchive("p.tar"), "folder", triggers=[1])
        copy_file("old", "f", "old")
        pulumi.export("fileId", copy_file("renewed", "f", "renewed", triggers=[1]).id)
        "#,
    );
    assert!(
        stack
            .command("tar")
            .args(["cf", "p.tar", "f"])
            .status()
            .unwrap()
            .success()
    );
    fs::set_permissions(stack.dir().join("f"), fs::Permissions::from_mode(0o755)).unwrap();
    let read = |path: &str| sshd.read(&format!("home/{path}"));
    stack.up();
    assert_eq!(
        ["new/deep/f2", "file1", "folder/f", "old"].map(read),
        ["file"; 4]
    );
    assert_eq!(
        ["new/deep/t", "file2", "folder/d/a", "contents/a"].map(read),
        ["text", "s", "a", "a"]
    );
    assert_eq!(
        [
            "folder/d/sub dir/b é",
            "made/here/d/sub dir/b é",
            "contents/sub dir/b é",
            "dot/sub dir/b é"
        ]
        .map(read),
        ["b"; 4]
    );
    assert_eq!(read("folder/p.tar"), stack.read("p.tar"));
    assert_eq!(
        fs::metadata(sshd.home().join("new/deep/f2"))
            .unwrap()
            .permissions()
            .mode()
            & 0o111,
        0
    );
    let outputs = stack.outputs();
    ["id", "fileId"]
        .into_iter()
        .for_each(|key| assert_random_id(&outputs[key], ""));
    assert_eq!(stack.refresh().changes(), [""; 0]);

    stack.write("f", "changed");
    stack.edit("__main__.py", "triggers=[1]", "triggers=[2]");
    stack.edit("__main__.py", "new/deep/t", "moved");
    let changes = [
        "replace packed",
        "replace renewed",
        "update into",
        "update new",
        "update over",
        "update text",
    ];
    assert_eq!(stack.up().changes(), changes);
    assert_eq!(
        ["file1", "old", "renewed", "moved"].map(read),
        ["changed", "file", "changed", "text"]
    );

    let before = sshd.connections();
    stack.edit(
        "connection.json",
        "\"dialErrorLimit\":0",
        "\"dialErrorLimit\":1",
    );
    let changes = stack.up().changes();
    assert_eq!(
        (changes.len(), &*changes[0], &*changes[2]),
        (12, "replace old", "update contents")
    );
    stack.destroy();
    assert_eq!(
        (sshd.connections() - before, read("old"), read("file1")),
        (2, "changed".into(), "changed".into())
    );
}

#[test]
fn a_copy_that_cannot_be_made_says_why() {
    let (sshd, stack) = project(
        r#"
        copy("text", StringAsset("text"), "folder")
        copy("tree", FileArchive("d"), "file1")
        copy_file("old", "f", "absent/f")
        # more
        "#,
    );
    let failed = stack.pulumi(&GO_ON).failure();
    failed
        .assert_mentions("remotePath folder is a folder")
        .assert_mentions("remotePath file1 is a file");
    failed.assert_mentions("writing the remote absent/f");
    assert!(!sshd.home().join("absent").exists());
    stack.edit(
        "__main__.py",
        "# more",
        r#"copy("loose", AssetArchive({"a": StringAsset("a")}), "x")"#,
    );
    stack
        .preview_fails()
        .assert_mentions("only a FileAsset, a StringAsset or a FileArchive can be copied");
}

#[test]
fn a_copy_says_that_its_host_hung_up() {
    let server = Tool::OpenSsh.bin().join("../libexec/sftp-server");
    let sshd = Sshd::start(&format!(
        "Subsystem sftp (dd bs=1 count=2000 2>/dev/null; kill -KILL $PPID) | {}",
        server.display()
    ));
    let (plugin, text) = (plugin(), "x".repeat(10_000));
    fs::write(plugin.dir().join("f"), &text).unwrap();
    for (kind, mut inputs) in [
        ("remote:CopyToRemote", json!({"source": text_asset(&text)})),
        ("remote:CopyFile", json!({"localPath": "f"})),
    ] {
        inputs["connection"] = sshd.by_key();
        inputs["remotePath"] = "f".into();
        let error = create(&plugin, kind, inputs).unwrap_err();
        assert!(error.contains("the host hung up"), "{kind}: {error}");
    }
}

/// The engine sends an empty text as an asset with no source, which the Python SDK then cannot read
/// back.
#[test]
fn an_empty_text_makes_an_empty_file() {
    let (sshd, source) = (
        Sshd::start(""),
        Value::from(Asset::default()).to_wire_json(),
    );
    let inputs = json!({"connection": sshd.by_key(), "source": source, "remotePath": "empty"});
    create(&plugin(), "remote:CopyToRemote", inputs).unwrap();
    assert_eq!(sshd.read("home/empty"), "");
}

#[test]
fn a_copy_follows_its_connection_to_another_machine() {
    let [first, second, jump] = ["", "", ""].map(Sshd::start);
    let mut copy = plugin().resource("command:remote:CopyToRemote", "f");
    let mut is_copied = |connection: &serde_json::Value, sshd: &Sshd| {
        let source = text_asset("text");
        let inputs = json!({"connection": connection, "source": source, "remotePath": "f"});
        copy.up(&inputs).unwrap();
        fs::remove_file(sshd.home().join("f")).is_ok()
    };
    assert!(is_copied(&first.by_key(), &first));
    assert!(is_copied(&second.by_key(), &second));
    let mut connection = second.connection(json!({"password": second.password}));
    assert!(!is_copied(&connection, &second));
    connection["hostKey"] = second.change_host_keys().into();
    assert!(is_copied(&connection, &second));
    connection["proxy"] = jump.by_key();
    assert!(is_copied(&connection, &second));
}

#[test]
fn a_secret_source_is_private_before_its_first_byte() {
    let stack = stack(&format!(
        r#"{PRELUDE}
        hide = pulumi.Output.secret
        copy("text", hide(StringAsset("text")), "text")
        copy("derived", hide("text").apply(StringAsset), "derived")
        copy("later", StringAsset("later"), "later")
        copy("over", hide(FileAsset("d/a")), "old")
        copy("tree", hide(FileArchive("d")), ".")
        "#
    ));
    stack.write("d/a", "a");
    let sshd = Sshd::start("");
    stack.write("connection.json", sshd.by_key().to_string());
    let old = sshd.home().join("old");
    fs::write(&old, "something longer").unwrap();
    fs::set_permissions(&old, fs::Permissions::from_mode(0o666)).unwrap();
    stack.up();
    stack.edit(
        "__main__.py",
        r#"StringAsset("later")"#,
        r#"hide(StringAsset("later"))"#,
    );
    // As an earlier plugin left it.
    fs::set_permissions(&old, fs::Permissions::from_mode(0o644)).unwrap();
    stack
        .refresh()
        .assert_mentions("every user of the host can read old");
    assert_eq!(stack.up().changes(), ["update later", "update over"]);
    for path in ["text", "derived", "later", "old", "d/a"] {
        let found = fs::metadata(sshd.home().join(path)).unwrap();
        assert_eq!(found.permissions().mode() & 0o777, 0o600, "{path}");
    }
    assert_eq!(
        ["home/old", "home/text"].map(|it| sshd.read(it)),
        ["a", "text"]
    );

    // A host that refuses to change modes shows what comes before: no byte, and no loss.
    let strict = Sshd::start("Subsystem sftp internal-sftp -P fsetstat,setstat");
    fs::write(strict.home().join("old"), "kept").unwrap();
    for (path, expected) in [("old", "kept"), ("new", "")] {
        let source = testbed::secret(text_asset("text"));
        let inputs = json!({"connection": strict.by_key(), "source": source, "remotePath": path});
        let error = create(&plugin(), "remote:CopyToRemote", inputs).unwrap_err();
        assert!(error.contains("mode 600 cannot be set"), "{error}");
        assert_eq!(strict.read(&format!("home/{path}")), expected);
    }
    let new = fs::metadata(strict.home().join("new")).unwrap();
    assert_eq!(new.permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_tree_of_many_files_arrives_whole_and_may_arrive_again() {
    let (sshd, plugin) = (Sshd::start(""), plugin());
    let site = plugin.dir().join("site");
    for number in 0..200 {
        let folder = site.join(format!("{}/{}/{}", number % 3, number % 5, number % 7));
        fs::create_dir_all(folder.join("empty")).unwrap();
        let text = format!("{number}\n").repeat(if number == 9 { 1 << 20 } else { number });
        fs::write(folder.join(number.to_string()), text).unwrap();
    }
    for from in ["site/.", "./site/./", "site/0/.."] {
        let source = Value::from(Archive {
            hash: String::new(),
            source: ArchiveSource::Path(from.into()),
        });
        let inputs = json!({"connection": sshd.by_key(), "source": source.to_wire_json(), "remotePath": "a/b/"});
        create(&plugin, "remote:CopyToRemote", inputs).unwrap();
        let mut compare = std::process::Command::new("diff");
        compare.arg("-r").arg(&site).arg(sshd.home().join("a/b"));
        assert!(compare.status().unwrap().success(), "{from}");
    }
}

#[test]
fn a_source_with_a_new_path_is_copied_if_it_lands_elsewhere() {
    let (sshd, stack) = project(
        r#"
        copy("contents", FileArchive("d"), "contents")
        copy("inside", FileAsset("f"), "folder")
        copy("named", FileAsset("f"), "named")
        copy("same", FileArchive("./d"), "same")
        "#,
    );
    stack.up();
    stack.refresh();
    stack.write("g", "file");
    for (old, new) in [(r#""d""#, r#""d/""#), (r#""f""#, r#""g""#), ("./d", "d")] {
        stack.edit("__main__.py", old, new);
    }
    assert_eq!(stack.up().changes(), ["update contents", "update inside"]);
    assert_eq!(
        ["home/contents/a", "home/folder/g"].map(|it| sshd.read(it)),
        ["a", "file"]
    );
    stack.expect_no_changes();
}
