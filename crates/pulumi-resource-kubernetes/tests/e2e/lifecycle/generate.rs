//! Seeded objects of any built-in type, written as loosely as people write them.

use fastrand::Rng;
use kube_types::table::{Shape, Slot};
use serde_json::{Value, json};

/// A value with every field set, down to some depth.
pub fn full(slot: Slot, depth: usize) -> Value {
    match slot.shape() {
        Shape::Struct(_) if depth == 0 => json!({}),
        Shape::Struct(fields) => fields
            .fields()
            .map(|(name, slot)| (name, full(slot, depth - 1)))
            .collect(),
        Shape::List(item) => json!([full(item, depth)]),
        Shape::Map(entry) => json!({"key": full(entry, depth)}),
        Shape::Any => json!({"key": "text"}),
        Shape::String | Shape::IntOrString => json!("text"),
        Shape::Bool => json!(true),
        Shape::Int | Shape::Float => json!(1),
        Shape::Bytes => json!("dGV4dA=="),
        Shape::Quantity => json!("1"),
        Shape::Time => json!("2026-01-02T03:04:05Z"),
        Shape::MicroTime => json!("2026-01-02T03:04:05.000006Z"),
    }
}

/// A random value with some of the fields that `template` has, and often a zero or empty one.
pub fn some(rng: &mut Rng, slot: Slot, template: &Value) -> Value {
    let mut pick = |choices: Value| rng.choice(choices.as_array().unwrap()).unwrap().clone();
    match slot.shape() {
        Shape::Struct(_) => {
            let fields = template.as_object().cloned().unwrap_or_default();
            let share = (3.0 / fields.len() as f64).min(0.8);
            let chosen = |(name, template): (String, Value)| {
                let value = (rng.f64() < share).then(|| some(rng, slot.child(&name), &template))?;
                Some((name, value))
            };
            fields.into_iter().filter_map(chosen).collect()
        }
        Shape::List(item) => (0..rng.usize(0..3))
            .map(|_| some(rng, item, &template[0]))
            .collect(),
        Shape::Map(entry) => ["a", "b-c", "d.e/f"][..rng.usize(0..4)]
            .iter()
            .map(|key| (*key, some(rng, entry, &template["key"])))
            .collect(),
        Shape::Any => pick(json!([{"key": "text"}, {"key": [1, 2.5], "empty": {}}])),
        Shape::String => pick(json!(["", "a", "b", "grüß <&>"])),
        Shape::IntOrString => pick(json!([0, 80, "", "http", "25%"])),
        Shape::Bool => pick(json!([true, false])),
        Shape::Int => pick(json!([0, 1, 443])),
        Shape::Float => pick(json!([0, 1, 2.5])),
        Shape::Bytes => pick(json!(["", "YQ==", "dGV4\ndA==\n"])),
        Shape::Time => pick(json!([
            "2026-01-02T03:04:05Z",
            "2026-01-02T03:04:05.5+02:00"
        ])),
        Shape::MicroTime => pick(json!([
            "2026-01-02T03:04:05.000006Z",
            "2026-01-02T03:04:05.500000-07:00"
        ])),
        Shape::Quantity => quantity(rng),
    }
}

pub fn quantity(rng: &mut Rng) -> Value {
    let whole = rng
        .choice([
            "0", "1", "7", "08", "12", "100", "1000", "1024", "2048", "1500000", "+3",
        ])
        .unwrap();
    let fraction = rng
        .choice([
            "",
            "",
            "",
            ".",
            ".0",
            ".5",
            ".25",
            ".125",
            ".250",
            ".0001",
            ".0000000001",
        ])
        .unwrap();
    let suffix = rng
        .choice([
            "", "", "n", "u", "m", "k", "M", "G", "Ki", "Mi", "Gi", "Ti", "e3", "e-3", "E2",
        ])
        .unwrap();
    let text = format!("{whole}{fraction}{suffix}");
    text.parse::<f64>()
        .ok()
        .filter(|_| rng.bool())
        .map_or(text.into(), Value::from)
}

/// Adds, removes, reorders or changes something in a value.
pub fn edit(rng: &mut Rng, slot: Slot, template: &Value, value: &mut Value) {
    match (slot.shape(), value) {
        (Shape::Struct(_), Value::Object(map))
            if template
                .as_object()
                .is_some_and(|fields| !fields.is_empty()) =>
        {
            let present = rng
                .choice(map.keys().cloned().collect::<Vec<_>>())
                .filter(|_| rng.u8(0..5) > 0);
            let name = present.unwrap_or_else(|| {
                rng.choice(template.as_object().unwrap().keys())
                    .unwrap()
                    .clone()
            });
            match map.get_mut(&name) {
                None => {
                    drop(map.insert(name.clone(), some(rng, slot.child(&name), &template[&name])))
                }
                Some(_) if rng.u8(0..8) == 0 => drop(map.remove(&name)),
                Some(value) => edit(rng, slot.child(&name), &template[&name], value),
            }
        }
        (Shape::List(_), Value::Array(items)) if items.len() > 1 && rng.u8(0..4) == 0 => {
            items.reverse()
        }
        (Shape::List(item), Value::Array(items)) if !items.is_empty() && rng.bool() => {
            edit(rng, item, &template[0], &mut items[0])
        }
        (_, value) => *value = some(rng, slot, template),
    }
}
