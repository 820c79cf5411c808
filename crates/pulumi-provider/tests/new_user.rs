//! What a new user does with the template and the guide, outside the checkout. The code comes from
//! the guide itself.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use testbed::{Stack, checkout, copy_dir, typescript};

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

/// The guide's code in one language.
fn blocks(language: &str) -> Vec<String> {
    let guide = read(checkout().join("docs/writing-a-provider.md"));
    guide
        .split("```")
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

fn target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
        .parent()
        .unwrap()
        .to_owned()
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    stdout
}

/// Cargo, reusing what the workspace has downloaded and built.
fn cargo(dir: &Path, args: &[&str]) -> Command {
    let mut cargo = testbed::cargo();
    cargo
        .env("CARGO_TARGET_DIR", target())
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo
        .current_dir(dir)
        .args(["--offline", "--quiet"])
        .args(args);
    cargo
}

fn installed(project: &Path, stack: Stack) -> Stack {
    run(cargo(project, &["run", "--", "install"]).env("PULUMI_HOME", stack.home()));
    stack.write(
        "schema.json",
        run(&mut cargo(project, &["run", "--", "schema"])),
    );
    stack.without_plugin()
}

/// Makes the edits that the guide lists, which must give what `cargo generate` would.
fn copy_template(project: &Path) {
    copy_dir(&checkout().join("template"), project).unwrap();
    fs::copy(checkout().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    let root = checkout().display().to_string();
    for (file, old, new) in [
        (
            "Cargo.toml",
            "pulumi-resource-file",
            "pulumi-resource-greeter",
        ),
        ("example/Pulumi.yaml", "file:File", "greeter:File"),
    ] {
        let edited = read(project.join(file)).replace(old, new);
        let generated =
            read(project.join(format!("{file}.liquid"))).replace("{{project-name}}", "greeter");
        assert_eq!(generated.replace("{{checkout}}", ".."), edited);
        fs::write(project.join(file), edited).unwrap();
    }
    run(&mut cargo(
        project,
        &[
            "add",
            "pulumi-provider",
            "--path",
            &format!("{root}/crates/pulumi-provider"),
        ],
    ));
}

#[test]
fn the_template_and_the_guide_give_a_provider_for_three_languages() {
    let dir = tempfile::tempdir().unwrap();
    let project = dir.path();
    copy_template(project);
    assert!(run(&mut cargo(project, &["test", "--tests"])).contains("1 passed"));
    let example = installed(
        project,
        Stack::from_dir("/dev/null", project.join("example")),
    );
    example.up();
    assert_eq!(
        (example.read("greeting.txt"), &example.outputs()["size"]),
        ("Hello from Rust".into(), &15.into())
    );

    let rust = blocks("rust");
    assert!(rust[0].lines().count() < 40);
    let everything = ".config::<Settings>().function::<Translate>().component::<Welcome>().serve()";
    fs::write(
        project.join("src/main.rs"),
        rust.concat().replace(".serve()", everything),
    )
    .unwrap();
    assert!(run(&mut cargo(project, &["test", "--bins"])).contains("1 passed"));
    let more = r#"
pulumi.export("welcome", greeter.Welcome("welcome", guest="guest").full_text)
pulumi.export("translated", greeter.translate(text="hei").full_text)
"#;
    let python = installed(
        project,
        Stack::python("/dev/null", &(blocks("python").concat() + more)),
    );
    let mut python = python.with_config("greeter:language", "fi");
    python.add_python_sdk("schema.json");
    python.up();
    let outputs = python.outputs();
    assert_eq!(
        ["text", "welcome", "translated"].map(|key| &outputs[key]),
        ["Hello, Python!", "Hello, guest!", "[fi] hei"]
    );

    fs::write(project.join("src/main.rs"), &rust[0]).unwrap();
    let yaml = installed(project, Stack::yaml("/dev/null", &blocks("yaml")[0]));
    yaml.up();
    assert_eq!(yaml.outputs()["text"], "Hello, YAML!");
    let node = installed(project, Stack::empty("/dev/null"));
    typescript::add_sdk(&node, "greeter");
    let outputs = typescript::up(&node, &blocks("typescript")[0]);
    assert_eq!(outputs["text"]["value"], "Hello, TypeScript!");
}

#[test]
fn both_crates_can_be_packaged() {
    let packages = [
        "--package",
        "plugin-support",
        "--package",
        "pulumi-provider-derive",
        "--package",
        "pulumi-provider",
    ];
    run(cargo(&checkout(), &["package", "--allow-dirty", "--no-verify"]).args(packages));
    assert!(
        target()
            .join(format!(
                "package/pulumi-provider-{}.crate",
                env!("CARGO_PKG_VERSION")
            ))
            .exists()
    );
}
