//! Our parsers on seeded mutations of valid text. None may panic, and what one accepts must survive
//! being written out.

use std::panic::catch_unwind;

use fastrand::Rng;
use kube_engine::ready::Expression;
use kube_types::quantity::Quantity;
use pulumi_provider::PropertyPath;

use super::cases;

const ODDITIES: &[&str] = &[
    "",
    " ",
    "\t",
    "\n",
    "\r\n",
    "\0",
    "é",
    "\u{feff}",
    "\u{85}",
    "😀",
    "\"",
    "'",
    "\\",
    ".",
    ",",
    ":",
    "=",
    "-",
    "+",
    "_",
    "*",
    "&",
    "!",
    "?",
    "@",
    "$",
    "#",
    "[",
    "]",
    "{",
    "}",
    "(",
    ")",
    "0",
    "9",
    "e",
    "E",
    "i",
    "x",
    "e-",
    "<<",
    "2147483648",
    "9223372036854775808",
    "340282366920938463463374607431768211456",
];

fn mutate(rng: &mut Rng, samples: &[&str]) -> String {
    let mut text: Vec<char> = samples[rng.usize(..samples.len())].chars().collect();
    for _ in 0..rng.usize(1..=4) {
        let start = rng.usize(..=text.len());
        let end = rng.usize(start..=text.len().min(start + 3));
        let piece: Vec<char> = match rng.usize(..6) {
            0 => text[start..end].repeat(rng.usize(..40)),
            1 => samples[rng.usize(..samples.len())]
                .chars()
                .skip(rng.usize(..8))
                .collect(),
            _ => ODDITIES[rng.usize(..ODDITIES.len())].chars().collect(),
        };
        text.splice(start..end, piece);
    }
    text.into_iter().collect()
}

/// `check` says whether the text was accepted. Both answers must occur, or the mutations prove
/// little.
fn fuzz(samples: &[&str], check: fn(&str) -> bool) {
    let (mut rng, mut answers) = (Rng::with_seed(1), [0; 2]);
    for _ in 0..cases(10_000) {
        let text = mutate(&mut rng, samples);
        answers[usize::from(
            catch_unwind(|| check(&text)).unwrap_or_else(|_| panic!("on {text:?}")),
        )] += 1;
    }
    assert!(
        answers.iter().all(|&count| count > 100),
        "refused and accepted: {answers:?}"
    );
}

#[test]
fn yaml_scalars_and_documents() {
    let samples = [
        "a: 0x1F",
        "a: -1_000.5e+3",
        "a: 0o17",
        "a: [yes, ~, .inf, 0b11]",
        "a: 2001-12-14T21:59:43.10-05:00",
        "a: !!binary aGk=",
        "a: &x {b: \"\\u00e9\"}\nc: {<<: *x}",
        "a: |+\n  text\n---\n{\"b\": [1.0]}",
    ];
    fuzz(&samples, |text| {
        let Ok(documents) = kube_yaml::documents(text) else {
            return false;
        };
        documents
            .iter()
            .for_each(|document| assert!(document.line <= text.len() + 1));
        true
    });
}

#[test]
fn property_paths() {
    fuzz(
        &[
            "spec.containers[0].image",
            r#"metadata.labels["a.b/\"c\""]"#,
            "a[*].*",
            r#"["a"][12]"#,
        ],
        |text| {
            let Ok(path) = PropertyPath::parse(text) else {
                return false;
            };
            assert_eq!(PropertyPath::parse(&path.to_string()).unwrap(), path);
            true
        },
    );
}

#[test]
fn quantities() {
    fuzz(
        &["1", "0.5", "100m", "1.5Gi", "-12e3", "8Ei", "+.5n", "1E-9"],
        |text| {
            let Some(quantity) = Quantity::parse(text) else {
                return false;
            };
            let canonical = quantity.canonical();
            assert!(
                quantity.is_stored_as(&Quantity::parse(&canonical).unwrap()),
                "{canonical}"
            );
            true
        },
    );
}

#[test]
fn wait_for_expressions() {
    let samples = [
        "condition=Ready",
        "condition=Degraded=False",
        "jsonpath={.status.phase}=Running",
        "jsonpath={.status.conditions[?(@.type=='Ready')].status}=True",
        r#"["condition=Ready", "jsonpath={.status['a.b'][0:2]}"]"#,
    ];
    fuzz(&samples, |text| {
        Expression::parse_list(text)
            .inspect_err(|reason| assert!(!reason.is_empty()))
            .is_ok()
    });
}
