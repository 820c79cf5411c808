mod interrupted;

use super::*;
use crate::install::files::remove;

const V: Version = Version::new(1, 2, 3);

fn setup() -> (tempfile::TempDir, Home, Program) {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("ours"), "ours").unwrap();
    let (home, binary) = (
        Home {
            root: dir.path().join("home"),
            name: "x".into(),
            disk: Box::new(RealDisk),
        },
        dir.path().join("ours"),
    );
    (dir, home, Program::open(&binary).unwrap())
}

fn download(home: &Home, version: &Version, contents: &str) {
    remove(&home.folder(version)).unwrap();
    fs::create_dir_all(home.folder(version)).unwrap();
    fs::write(home.binary(version), contents).unwrap();
    remove(&home.entry(PLUGINS, version, ".partial")).unwrap();
}

fn running(home: &Home) -> Option<String> {
    fs::read_to_string(home.binary(&V)).ok()
}

#[test]
fn any_history_ends_with_the_last_downloaded_plugin() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let (_dir, home, mut binary) = setup();
        let mut downloaded = None;
        for step in 0..6 {
            match rng.usize(..4) {
                0 => download(&home, &V, downloaded.insert(format!("official {step}"))),
                1 => {
                    home.uninstall(&V).unwrap();
                    assert_eq!(running(&home), downloaded);
                    assert!(home.touched().unwrap().is_empty());
                }
                _ => {
                    home.install(&V, &mut binary).unwrap();
                    assert_eq!(
                        (running(&home).unwrap().as_str(), home.occupant(&V)),
                        ("ours", Occupant::Us)
                    );
                }
            }
        }
    }
}

#[test]
fn a_binary_copied_over_ours_is_not_ours_and_costs_no_original() {
    let (_dir, home, mut binary) = setup();
    download(&home, &V, "official");
    home.install(&V, &mut binary).unwrap();
    fs::write(home.binary(&V), "by hand").unwrap();
    assert_eq!(home.occupant(&V), Occupant::Other);
    assert_eq!(home.install(&V, &mut binary).unwrap(), None);
    assert!(home.uninstall(&V).unwrap());
    assert_eq!(running(&home).unwrap(), "official");
}

#[test]
fn a_copy_that_the_cli_installed_outlasts_uninstall_and_is_found() {
    let (dir, home, mut binary) = setup();
    let program = dir.path().join("ours");
    download(&home, &V, "ours");
    download(&home, &Version::new(1, 0, 0), "official");
    home.install(&V, &mut binary).unwrap();
    let contents = fs::read(&program).unwrap();
    assert!(home.foreign_copies(&contents).unwrap().is_empty());
    home.uninstall(&V).unwrap();
    assert_eq!(home.foreign_copies(&contents).unwrap(), [V].into());
}

#[test]
fn an_unfinished_download_is_replaced_and_not_kept() {
    let (_dir, home, mut binary) = setup();
    download(&home, &V, "half");
    fs::write(home.entry(PLUGINS, &V, ".partial"), "").unwrap();
    assert_eq!(home.install(&V, &mut binary).unwrap(), None);
    assert_eq!(home.occupant(&V), Occupant::Us);
}

#[test]
fn bundled_files_go_with_the_binary() {
    let (dir, home, mut binary) = setup();
    fs::create_dir(dir.path().join("bundled")).unwrap();
    fs::write(dir.path().join("bundled/tool"), "tool").unwrap();
    home.install(&V, &mut binary).unwrap();
    assert_eq!(
        fs::read(home.folder(&V).join("bundled/tool")).unwrap(),
        b"tool"
    );
}

#[test]
fn only_our_cached_schemas_go() {
    let (_dir, home, mut binary) = setup();
    let schemas = home.root.join("schemas");
    fs::create_dir_all(&schemas).unwrap();
    for file in [
        "x.json",
        "x-1.2.3.json",
        "x-1.2.3-0a1b2c.json",
        "x-ray-1.2.3.json",
    ] {
        fs::write(schemas.join(file), "{}").unwrap();
    }
    home.install(&V, &mut binary).unwrap();
    assert_eq!(
        children(&schemas).unwrap(),
        [schemas.join("x-ray-1.2.3.json")]
    );
}

#[test]
fn the_newest_stable_version_serves_an_unpinned_request() {
    let (_dir, home, _) = setup();
    for version in ["1.9.0", "1.10.0", "2.0.0-alpha.1"] {
        download(&home, &version.parse().unwrap(), "official");
    }
    assert_eq!(home.newest().unwrap(), Some(Version::new(1, 10, 0)));
}
