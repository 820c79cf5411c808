//! Searching a text for many secrets at once.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use crate::secret::{DISTINCTIVE, SHORTEST_WORD};

/// The size of the table that says which beginnings a form may have.
const BEGINNINGS: usize = 1 << 16;

/// The [forms](crate::secret::forms) of any number of secrets.
///
/// The time of a search grows with the text, and hardly with the number of forms.
#[derive(Default)]
pub struct FormSet {
    sorted: BTreeSet<Box<[u8]>>,
    /// A bit for each [`beginning`] of a form. It rules out most places in a text at once.
    beginnings: Vec<u64>,
}

impl FormSet {
    /// Adds a form.
    pub fn insert(&mut self, form: &str) {
        let form = form.as_bytes();
        if let Some(bit) = beginning(form) {
            self.beginnings.resize(BEGINNINGS / 64, 0);
            self.beginnings[bit / 64] |= 1 << (bit % 64);
        }
        self.sorted.insert(form.into());
    }

    /// Whether there is no form.
    pub fn is_empty(&self) -> bool {
        self.sorted.is_empty()
    }

    /// Whether the whole of `text` is a form.
    pub fn contains(&self, text: &str) -> bool {
        self.sorted.contains(text.as_bytes())
    }

    /// Whether any form has [`occurrences`](Self::occurrences) in `text`.
    pub fn occurs_in(&self, text: &str) -> bool {
        self.occurrences(text).next().is_some()
    }

    /// Where the forms stand in `text`. The shorter one is, the more it must stand apart.
    pub fn occurrences<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let stands_apart = |at: &Range<usize>| at.len() >= DISTINCTIVE || is_whole_word(text, at);
        let words = self.matches(text).filter(stands_apart);
        self.whole_short_text(text).into_iter().chain(words)
    }

    /// Where the forms of [`SHORTEST_WORD`] bytes or more are in `text`, even as part of a word.
    pub fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let text = text.as_bytes();
        let end = if self.is_empty() { 0 } else { text.len() };
        let starts = (0..end).filter(|&start| self.may_begin(&text[start..]));
        starts.flat_map(|start| {
            let lengths = self.lengths_at_start_of(&text[start..]);
            lengths.into_iter().map(move |length| start..start + length)
        })
    }

    fn whole_short_text(&self, text: &str) -> Option<Range<usize>> {
        let trimmed = text.trim();
        if trimmed.len() >= SHORTEST_WORD || !self.contains(trimmed) {
            return None;
        }
        let start = text.len() - text.trim_start().len();
        Some(start..start + trimmed.len())
    }

    fn may_begin(&self, text: &[u8]) -> bool {
        let Some(bit) = beginning(text) else {
            return false;
        };
        let bits = self.beginnings.get(bit / 64);
        bits.is_some_and(|bits| bits & (1 << (bit % 64)) != 0)
    }

    /// The lengths of the forms with which `text` starts.
    ///
    /// Such a form sorts before the text, and so is also a prefix of any form between the two.
    fn lengths_at_start_of(&self, mut text: &[u8]) -> Vec<usize> {
        let mut lengths = Vec::new();
        while text.len() >= SHORTEST_WORD {
            let up_to_text = (Bound::Unbounded, Bound::Included(text));
            let Some(nearest) = self.sorted.range::<[u8], _>(up_to_text).next_back() else {
                break;
            };
            if nearest.len() < SHORTEST_WORD {
                break;
            }
            if text.starts_with(nearest) {
                lengths.push(nearest.len());
                text = &text[..nearest.len() - 1];
            } else {
                let shared = text.iter().zip(nearest).take_while(|(a, b)| a == b);
                text = &text[..shared.count()];
            }
        }
        lengths
    }
}

impl<T: AsRef<str>> Extend<T> for FormSet {
    fn extend<I: IntoIterator<Item = T>>(&mut self, forms: I) {
        for form in forms {
            self.insert(form.as_ref());
        }
    }
}

/// A hash of the first bytes of a text. `None` if it is shorter than any word.
fn beginning(text: &[u8]) -> Option<usize> {
    const SPREAD: usize = 251;
    let first = text.get(..SHORTEST_WORD)?.iter();
    Some(first.fold(0, |hash, &byte| hash * SPREAD + usize::from(byte)) % BEGINNINGS)
}

fn is_whole_word(text: &str, range: &Range<usize>) -> bool {
    !text[..range.start].ends_with(char::is_alphanumeric)
        && !text[range.end..].starts_with(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::secret::forms;

    #[test]
    fn a_secret_is_found_in_each_of_its_forms() {
        for (secret, text, expected) in [
            ("hunter2-long\n", "xhunter2-longx", true),
            ("a\"b<c>defg", r#"{"k": "a\"b<c>defg"}"#, true),
            ("a\"b<c>defg", r#"{"k": "a\"b\u003cc\u003edefg"}"#, true),
            ("#it's-mine", "password: '#it''s-mine'", true),
            ("hunter2-long!", "is aHVudGVyMi1sb25nIQ.", true),
            ("aHVudGVyMi1sb25nIQ==", "is hunter2-long!", true),
            ("aHVudGVyMmh1bnRlcjI==", "hunter2hunter2", true),
            ("pin", "the pin", true),
            ("pin", "spinning", false),
            ("7", " 7\n", true),
            ("7", "redis:7", false),
            (" ", " ", false),
        ] {
            let mut set = FormSet::default();
            set.extend(forms(secret));
            assert_eq!(set.occurs_in(text), expected, "{secret:?} in {text:?}");
        }
    }

    /// Every text of this many letters, from an alphabet so small that they overlap in every way.
    fn texts(length: u32) -> impl Iterator<Item = String> {
        let letter = |number: usize, place| ['a', 'b', 'é'][number / 3usize.pow(place) % 3];
        (0..3usize.pow(length)).map(move |it| (0..length).map(|at| letter(it, at)).collect())
    }

    #[test]
    fn the_search_finds_what_a_search_for_each_form_would() {
        for step in [1, 2, 7, 23] {
            let forms: Vec<String> = (1..=5).flat_map(texts).step_by(step).collect();
            let mut set = FormSet::default();
            set.extend(&forms);
            for text in texts(6) {
                let mut expected = BTreeSet::new();
                for (start, _) in text.char_indices() {
                    for form in forms.iter().filter(|form| form.len() >= SHORTEST_WORD) {
                        if text[start..].starts_with(form) {
                            expected.insert((start, start + form.len()));
                        }
                    }
                }
                let found = BTreeSet::from_iter(set.matches(&text).map(|at| (at.start, at.end)));
                assert_eq!(found, expected, "{text}, step {step}");
            }
        }
    }
}
