use std::path::Path;

use anyhow::Result;

use super::graph::Cycle;

/// The names and texts of a crate's files. It starts at `lib.rs`.
type Files<'a> = &'a [(&'a str, &'a str)];

fn find(files: Files) -> Result<Vec<Cycle>> {
    super::find(Path::new("lib.rs"), &|wanted| {
        let (_, text) = files.iter().find(|(name, _)| Path::new(name) == wanted)?;
        Some(text.to_string())
    })
}

/// Each cycle as the names of its nodes.
fn cycles(files: Files) -> Vec<String> {
    let nodes = |cycle: Cycle| cycle.0.into_iter().map(|edge| edge.from).collect();
    let cycles = find(files).unwrap().into_iter().map(nodes);
    cycles.map(|nodes: Vec<String>| nodes.join(" ")).collect()
}

/// The cycles of a crate in which `b.rs` uses `a.rs`, and `a.rs` holds `code`.
fn cycles_with(code: &str) -> Vec<String> {
    let b = "use crate::a::A; pub struct B; pub fn run() {} pub const LIMIT: u8 = 1;
             #[macro_export] macro_rules! shout { () => {} } declare!(Made);";
    cycles(&[
        ("lib.rs", "mod a; mod b; pub use b::{B as Renamed, run};"),
        ("a.rs", &format!("pub struct A; {code}")),
        ("b.rs", b),
    ])
}

#[test]
fn each_way_to_name_an_item_is_a_dependency() {
    for code in [
        "use crate::b::B;",
        "use super::b::B;",
        "use crate::{b::{run, B}};",
        "use crate::b::B as _;",
        "use crate::b::*;",
        "use crate::Renamed;",
        "use crate::b::Made;",
        "use crate::*; fn f(_: Renamed) {}",
        "use crate::b; fn f() { b::run() }",
        "use crate::b::{self as other}; fn f() { other::run() }",
        "fn f() { use crate::b::B; }",
        "fn f() { crate::b::B::new(); }",
        "fn f(_: Vec<crate::b::B>) {}",
        "fn f() { crate::shout!() }",
        "fn f() { println!(\"{}\", [super::b::LIMIT]) }",
        "fn f() { vec![0..crate::b::LIMIT] }",
        "macro_rules! m { () => { $crate::run() } }",
        "#[error(\"{}\", crate::b::LIMIT)] struct E;",
        "pub use crate::b::B; fn f(_: self::B) {}",
        "pub use crate::b::run; fn f() { let run = run(); }",
        "pub use crate::b::run; fn f(run: u8) {} fn g() { assert!(run()) }",
        "pub use crate::b::LIMIT; fn f() { match 1 { LIMIT => {} } }",
        "mod inner { use super::super::b::B; }",
        "#[cfg(not(test))] use crate::b::B;",
        "#[cfg(any(test, unix))] use crate::b::B;",
    ] {
        let found = cycles_with(code);
        assert_eq!(found, ["a.rs b.rs"], "{code}");
    }
}

#[test]
fn re_exports_tests_and_namesakes_are_no_dependency() {
    for code in [
        "",
        "pub use crate::b::B;",
        "pub(crate) use crate::b::*;",
        "/// See [`crate::b::B`].\nconst TEXT: &str = \"crate::b::B\";",
        "use other::b::B; fn f() { ::b::run(); b::run() }",
        "use crate::*; fn run() {} fn f() { run() }",
        "use crate::*; use other::run; fn f() { run() }",
        "pub use crate::b::run; fn f(run: u8) { g(run); m!(run) }",
        "pub use crate::b::run; fn f() { m!(x.run(), X { run: 1 }, <X>::run()) }",
        "#[cfg(test)] use crate::b::B;",
        "#[cfg(test)] mod tests;",
        "#[cfg(all(test, unix))] mod tests { use crate::b::B; }",
        "impl A { #[cfg(test)] fn f(_: crate::b::B) {} }",
        "fn f() { #[cfg(test)] crate::b::run(); }",
    ] {
        assert_eq!(cycles_with(code), [""; 0], "{code}");
    }
}

#[test]
fn cycles_are_found_among_files_and_among_siblings() {
    let cases: &[(&str, Files, &[&str])] = &[
        (
            "a parent and its child use each other",
            &[
                ("lib.rs", "mod a; struct Root; fn f() { m!(a::run()) }"),
                ("a.rs", "use super::Root; pub fn run() {}"),
            ],
            &["a.rs lib.rs"],
        ),
        (
            "a child uses its sibling through the parent",
            &[
                ("lib.rs", "mod a; mod b; pub use b::*; use a::A;"),
                ("a.rs", "use crate::B; pub struct A;"),
                ("b.rs", "pub struct B;"),
            ],
            &[],
        ),
        (
            "two folders use each other, though no files do",
            &[
                ("lib.rs", "mod a; mod b;"),
                ("a/mod.rs", "pub mod high; pub mod low;"),
                ("a/high.rs", "use crate::b::B;"),
                ("a/low.rs", "pub struct Low;"),
                ("b.rs", "use crate::a::low::Low; pub struct B;"),
            ],
            &["crate::a crate::b"],
        ),
        (
            "the same, one level down",
            &[
                ("lib.rs", "mod top;"),
                ("top.rs", "mod a; mod b;"),
                ("top/a.rs", "pub mod low; use super::b::B;"),
                ("top/a/low.rs", "pub struct Low;"),
                ("top/b.rs", "use super::a::low::Low; pub struct B;"),
            ],
            &["crate::top::a crate::top::b"],
        ),
        (
            "an inherent impl is in another file",
            &[
                ("lib.rs", "mod a; mod b;"),
                ("a.rs", "pub struct A<T>(T);"),
                ("b.rs", "use crate::a::A; impl<T> A<T> {}"),
            ],
            &["a.rs b.rs"],
        ),
        (
            "a trait's impl is in another file",
            &[
                ("lib.rs", "mod a; mod b;"),
                ("a.rs", "pub struct A;"),
                ("b.rs", "use crate::a::A; impl Clone for A {}"),
            ],
            &[],
        ),
        (
            "a function has its module's name, and a file is named by an attribute",
            &[
                ("lib.rs", "#[path = \"x.rs\"] mod a; mod b; pub use a::a;"),
                ("x.rs", "use crate::b::B; pub fn a() {}"),
                ("b.rs", "pub struct B; fn f() { crate::a() }"),
            ],
            &["b.rs x.rs"],
        ),
        (
            "globs lead to each other",
            &[
                ("lib.rs", "mod a; mod b;"),
                ("a.rs", "pub use crate::b::*; fn f(_: Missing) {}"),
                ("b.rs", "pub use crate::a::*;"),
            ],
            &[],
        ),
        (
            "a short cycle lies within a long one",
            &[
                ("lib.rs", "mod a; mod b; mod c;"),
                ("a.rs", "pub struct A(crate::b::B);"),
                ("b.rs", "pub struct B(crate::c::C);"),
                ("c.rs", "pub struct C(crate::a::A, crate::b::B);"),
            ],
            &["b.rs c.rs"],
        ),
    ];
    for (case, files, expected) in cases {
        assert_eq!(cycles(files), *expected, "{case}");
    }
}

#[test]
fn a_cycle_is_shown_with_the_line_of_each_edge() {
    let found = find(&[
        ("lib.rs", "mod a; mod b;"),
        ("a.rs", "pub struct A;"),
        ("b.rs", "\nuse crate::a::A;\n\nimpl A {}"),
    ]);
    let expected = "\
import cycle:
  a.rs -> b.rs
      b.rs:4: impl A
  b.rs -> a.rs
      b.rs:2: crate::a::A
";
    assert_eq!(found.unwrap()[0].to_string(), expected);
}

#[test]
fn a_file_that_cannot_be_read_fails_the_check() {
    let error = |files: Files| find(files).err().unwrap().to_string();
    assert_eq!(
        error(&[("lib.rs", "mod a;")]),
        "lib.rs: cannot read the file of `mod a`"
    );
    assert_eq!(
        error(&[("lib.rs", "mod a;"), ("a.rs", "fn (")]),
        "cannot parse a.rs"
    );
}
