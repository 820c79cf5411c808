//! Writes the tables of `docs/configuration.md` from the rows, and fails if they were stale.

use super::row::Row;
use super::table::{BOOKKEEPING, OFFICIAL_ANNOTATIONS, OFFICIAL_OPTIONS, OUR_OWN};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/configuration.md");

/// A heading, and the cell for a row.
type Column = (&'static str, fn(&Row) -> String);

const OPTION: Column = ("Option", |row| match row.key() {
    None => "None".to_owned(),
    key => code(key),
});
const KEY: Column = ("Key `kubernetes:…`", |row| code(row.key()));
const VARIABLE: Column = ("Variable", |row| code(row.variable));
const ANNOTATION: Column = ("Annotation", |row| code(row.annotation));
const IS_ANNOTATION: Column = ("Annotation", |row| match row.annotation {
    Some(_) => "yes".to_owned(),
    None => String::new(),
});
const TYPE: Column = ("Type", |row| row.type_name.to_owned());
const DEFAULT: Column = ("Default", |row| match row.default {
    None if row.is_switch && !row.is_optional => code(Some("false")),
    default => code(default),
});
const MEANING: Column = ("Meaning", |row| row.description.trim().to_owned());

fn code(text: Option<&str>) -> String {
    text.map(|text| format!("`{text}`")).unwrap_or_default()
}

fn table<'a>(columns: &[Column], rows: impl IntoIterator<Item = &'a Row>) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut text = line(columns.iter().map(|(name, _)| name.to_string()).collect());
    text += &format!("|{}\n", "---|".repeat(columns.len()));
    for row in rows {
        text += &line(columns.iter().map(|(_, cell)| cell(row)).collect());
    }
    text
}

/// Replaces what stands between the marks of a table.
fn replace(page: &str, name: &str, table: &str) -> String {
    let start = format!("<!-- generated from settings/table.rs: {name} -->\n");
    let end = "<!-- end -->\n";
    let (before, rest) = page.split_once(&start).expect("the table has a start mark");
    let (_, after) = rest.split_once(end).expect("the table has an end mark");
    format!("{before}{start}\n{table}\n{end}{after}")
}

#[test]
fn the_docs_list_every_setting() {
    let annotations = OFFICIAL_ANNOTATIONS.iter().chain(OUR_OWN);
    let annotations = annotations.filter(|row| row.annotation.is_some());
    let tables = [
        (
            "options",
            table(
                &[OPTION, VARIABLE, TYPE, DEFAULT, MEANING],
                OFFICIAL_OPTIONS,
            ),
        ),
        (
            "our own",
            table(
                &[KEY, VARIABLE, IS_ANNOTATION, TYPE, DEFAULT, MEANING],
                OUR_OWN,
            ),
        ),
        (
            "annotations",
            table(&[ANNOTATION, TYPE, DEFAULT, MEANING], annotations),
        ),
        ("bookkeeping", table(&[ANNOTATION, MEANING], BOOKKEEPING)),
    ];

    let committed = std::fs::read_to_string(PAGE).unwrap();
    let mut page = committed.clone();
    for (name, table) in tables {
        page = replace(&page, name, &table);
    }
    if page != committed {
        std::fs::write(PAGE, page).unwrap();
        panic!("docs/configuration.md was stale, and has been rewritten: commit it");
    }
}
