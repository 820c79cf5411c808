//! The order in which Go's YAML library writes the keys of a map: `a9` before `a10`.

use std::cmp::Ordering;

use serde_json::{Map, Value};

/// This inserts each key in turn. The order is not quite transitive, which the standard sort may
/// answer with a panic.
pub(crate) fn in_natural_order(map: &Map<String, Value>) -> Vec<&String> {
    let mut keys: Vec<&String> = Vec::with_capacity(map.len());
    for key in map.keys() {
        let position = keys.partition_point(|earlier| compare(earlier, key).is_le());
        keys.insert(position, key);
    }
    keys
}

/// Two keys are compared where they first differ.
fn compare(a: &str, b: &str) -> Ordering {
    let mut pairs = a.char_indices().zip(b.chars());
    let Some(((at, in_a), in_b)) = pairs.find(|((_, in_a), in_b)| in_a != in_b) else {
        return a.len().cmp(&b.len());
    };
    // After a digit other than 0, zeros are no longer leading zeros.
    let mut shared_digits = a[..at].bytes().rev().take_while(u8::is_ascii_digit);
    let continues_number = shared_digits.any(|digit| digit != b'0');
    Rank::of(in_a, &a[at..], continues_number).cmp(&Rank::of(in_b, &b[at..], continues_number))
}

/// What decides the order of two keys, most important first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Letters sort after everything else.
    is_letter: bool,
    /// The value of the run of digits that starts here.
    number: u64,
    digits: usize,
    character: char,
}

impl Rank {
    /// `rest` is the key from `character` on.
    fn of(character: char, rest: &str, continues_number: bool) -> Self {
        let mut number = u64::from(continues_number);
        let mut digits = 0;
        for digit in rest.bytes().take_while(u8::is_ascii_digit) {
            number = number
                .saturating_mul(10)
                .saturating_add(u64::from(digit - b'0'));
            digits += 1;
        }
        Self {
            is_letter: character.is_alphabetic(),
            number,
            digits,
            character,
        }
    }
}
